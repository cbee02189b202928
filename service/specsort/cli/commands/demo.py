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
        from specsort.demo import lab
        from specsort.service import Service
        from specsort.settings import Settings

    # Neither specsort.toml nor SPECSORT_DATABASE_URL applies: simulated data stay out of a lab's database.
    address = {name: value for name, value in {"host": host, "port": port}.items() if value is not None}
    settings = Settings(data_dir=data_dir, database_url=None, models={}, instruments={}, **address)  # type: ignore[arg-type]
    logs.configure("warning")
    with server.listen(settings) as listener, Service(settings) as service:
        with err.status("Setting up; the first run also compiles kernels"):
            operated = lab.set_up(service, err.print)
            service.start()
        key = lab.manager_key(service)
        for instrument in operated if interval else ():
            lab.operate(service, instrument, interval)
        # The camera's kernels go on compiling, and their notices would push the link off the screen.
        logging.getLogger("specsort_models.compiling.jit").disabled = True
        url = server.address(listener, settings)
        print(f"The demo is at {url} (Ctrl+C stops it). All its data are simulated.")
        # A browser sends no fragment to the server, so the key reaches no log.
        print(f"  Sign in: {url}/#key={quote(key, safe='')}")
        if service.link:
            print(f"  Hub:     it forwards them to {service.link.state().hub}")
        print(f"  API:     {url}/docs")
        print(f"  Results: curl -H 'Authorization: Bearer {key}' {url}/api/v1/results", flush=True)
        server.serve(service, listener)
