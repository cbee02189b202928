from contextlib import closing

from specsort.cli.service_options import Config, DataDir, Why, actor


def command(reason: Why = None, config: Config = None, data_dir: DataDir = None) -> None:
    """After a restore, let outputs, forwarding and the retention rule go on. Not for a trial copy."""
    from specsort.errors import ConfigError
    from specsort.settings import load_settings
    from specsort.store import restores, schema
    from specsort.store.database import Database

    with closing(Database(load_settings(config, data_dir=data_dir).database)) as database:
        if not schema.is_current(database):
            raise ConfigError(f"This release has not used {database}. Check --data-dir and --config.")
        resumed = restores.advance(database, "sending resumed", actor(), reason)
        print(f"{database} is no longer paused." if resumed else f"{database} was not paused.")
