from contextlib import closing

from specsort.cli.service_options import Config, DataDir, Why, actor


def command(reason: Why = None, config: Config = None, data_dir: DataDir = None) -> None:
    """After a restore, send to the outputs and the hub again. Not for a trial copy."""
    from specsort.service import open_database
    from specsort.settings import load_settings
    from specsort.store import restores

    with closing(open_database(load_settings(config, data_dir=data_dir))) as database:
        resumed = restores.advance(database, "sending resumed", actor(), reason)
        print(f"{database} sends again." if resumed else f"{database} was not paused.")
