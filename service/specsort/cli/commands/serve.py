from specsort.cli.service_options import Config, DataDir, Host, Port


def command(config: Config = None, data_dir: DataDir = None, host: Host = None, port: Port = None) -> None:
    """Run the service, on SQLite in the data folder unless SPECSORT_DATABASE_URL is set."""
    from specsort import logs
    from specsort.api import server
    from specsort.service import Service
    from specsort.settings import load_settings

    settings = load_settings(config, data_dir=data_dir, host=host, port=port)
    logs.configure(settings.log_level)
    with server.listen(settings) as listener, Service(settings) as service:
        service.start()
        given = settings.api_key.get_secret_value() if settings.api_key else None
        if key := service.keys.ensure_first(given):
            print(f"Your first key, shown only this once: {key}")
        print(f"specsort is at {server.address(listener, settings)}", flush=True)
        server.serve(service, listener)
