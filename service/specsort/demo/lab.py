"""Set up the demo's benches, and measure at them as operators would."""

import importlib
import itertools
import pkgutil
import random
import threading
from typing import Any

import structlog

from specsort import demo
from specsort.acquisition.instrument import Instrument, ScanRequest
from specsort.demo.bench import Bench
from specsort.errors import NotFoundError
from specsort.roles import Role
from specsort.service import Service
from specsort.store import samples
from specsort_models.errors import SpecsortError
from specsort_models.progress import Progress

log = structlog.get_logger(__name__)


def benches() -> list[Bench]:
    names = (f"{demo.__name__}.{module.name}" for module in pkgutil.iter_modules(demo.__path__))
    return [bench for name in names for bench in getattr(importlib.import_module(name), "BENCHES", ())]


def set_up(service: Service, progress: Progress) -> list[Instrument[Any]]:
    """Train the missing models, and start the instruments. Returns those that need an operator."""
    operated, every = [], benches()
    for done, bench in enumerate(every):
        folder = service.settings.data_dir.absolute() / "simulated" / bench.model
        folder.mkdir(parents=True, exist_ok=True)
        try:
            service.models.get(bench.model)
        except NotFoundError:
            progress(done, len(every) + 1, f"Training the {bench.model} model on simulated spectra")
            from specsort_models.training import train  # a later run needs no scikit-learn

            service.models.add(
                bench.model, train(bench.training_set(folder), bench.recipe).to_bytes(), "demo"
            )
        service.instruments.add(instrument := bench.instrument(service.host, folder))
        if bench.operated:
            operated.append(instrument)
    progress(len(every), len(every) + 1, "Starting the instruments")
    service.start()
    return operated


def manager_key(service: Service) -> str:
    """The settings' key, or a new one. Earlier runs' keys stay, so that an open page survives a restart."""
    if service.settings.api_key:
        service.keys.ensure_first(key := service.settings.api_key.get_secret_value())
        return key
    return service.keys.create(f"demo-{len(service.keys.describe()) + 1}", Role.MANAGER, "demo")


def operate(service: Service, instrument: Instrument[Any], interval: float) -> None:
    """Measure a random class about every `interval` seconds, but not while somebody's sample is open."""

    def work() -> None:
        for number in itertools.count(random.randrange(1, 90) * 1000):
            if service.stopping.wait(random.uniform(0.5, 1.5) * (interval if number % 1000 else 1)):
                return
            sample = f"{instrument.settings.model}-{number}"
            try:
                taken = samples.open_on(service.database, instrument.name)
                # A scan that is already under way names its own sample, so it attaches to nobody's.
                if not taken:
                    instrument.scan(ScanRequest("demo", sample, simulate=random.choice(instrument.simulates)))
            except SpecsortError as error:
                log.info("scan failed", instrument=instrument.name, reason=str(error))

    threading.Thread(target=work, name=f"{instrument.name} operator", daemon=True).start()
