import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from specsort.cli.service_options import Host, Port


def command(
    data_dir: Annotated[Path, typer.Option(help="Where the demo keeps its data.")] = Path("specsort-demo"),
    host: Host = None,
    port: Port = None,
    interval: Annotated[
        float, typer.Option(min=0, help="Seconds between a bench's samples; 0 for none.")
    ] = 8,
) -> None:
    """Run the service with simulated instruments and trained models."""
    from specsort.cli.output import err

    with err.status("Starting"):
        import logging
        from urllib.parse import quote

        from specsort import logs
        from specsort.api import server
        from specsort.api.starting import Starting
        from specsort.cli.progress import progress_bar
        from specsort.demo import lab
        from specsort.service import Service
        from specsort.settings import Settings

    # Neither specsort.toml nor SPECSORT_DATABASE_URL applies: simulated data stay out of a lab's database.
    address = {name: value for name, value in {"host": host, "port": port}.items() if value is not None}
    settings = Settings(data_dir=data_dir, database_url=None, models={}, instruments={}, **address)  # type: ignore[arg-type]
    logs.configure("warning")
    # The progress says why a first run is slow, and these notices would push the link off the screen.
    logging.getLogger("specsort_models.compiling.jit").disabled = True
    with server.listen(settings) as listener, Service(settings) as service:
        key, url = lab.manager_key(service), server.address(listener, settings)
        # A browser sends no fragment to the server, so the key reaches no log.
        link = f"{url}/#key={quote(key, safe='')}"

        def set_up(starting: Starting) -> None:
            signal.signal(signal.SIGINT, _quit)
            print(f"The demo is starting. Its page shows the progress: {link}", flush=True)
            with progress_bar() as bar:

                def progress(done: int, total: int, what: str) -> None:
                    starting.report(done, total, what)
                    bar(done, total, what)
                    if not err.is_terminal:
                        err.print(f"Step {done + 1} of {total}: {what}")

                operated = lab.set_up(service, progress)
            for instrument in operated if interval else ():
                lab.operate(service, instrument, interval)
            print(f"The demo is at {url} (Ctrl+C stops it). All its data are simulated.")
            print(f"  Sign in: {link}")
            if service.link:
                print(f"  Hub:     it forwards them to {service.link.state().hub}")
            print(f"  API:     {url}/docs")
            print(f"  Results: curl -H 'Authorization: Bearer {key}' {url}/api/v1/results", flush=True)

        server.serve_while_starting(service, listener, set_up)


def _quit(*_: object) -> None:
    """Ctrl+C while starting. An exception can be lost in the compiler, and the database needs no closing."""
    from specsort.cli.output import err

    err.show_cursor()
    os._exit(130)
