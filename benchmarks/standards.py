"""What standards cost a bench: CPU time to judge and store one scan, and to move a model.

python -m benchmarks.standards [SCANS]
"""

import sys
import tempfile
import time
from pathlib import Path

import specsort
from specsort.ingest import Arrival
from specsort.service import Service
from specsort.settings import Settings
from specsort.standards import deciding, drafts
from specsort.store import standards
from specsort_drivers.simulators.cary import CarySimulator
from specsort_drivers.simulators.unit import Unit


def cpu_seconds(work, calls):
    start = time.process_time()
    for _ in range(calls):
        work()
    return (time.process_time() - start) / calls


def standardise(service, first, second):
    version, database = service.models.get("bench"), service.database
    draft, names = (
        drafts.start(database, "moved", "bench", paired=True),
        version.model.suggest_standards(first),
    )
    drafts.put(database, draft, [drafts.Standard(sample=name) for name in names], version.model)
    for name in names:
        for instrument, spectra in ("plain", first), ("moved", second):
            results = service.ingest(Arrival([spectra[spectra.samples == name]], "bench", instrument))
            drafts.use_results(database, draft, [(name, result["id"]) for result in results])
    deciding.accept(database, draft, "moved", version, "bench", "Benchmark", None)
    service.ingest.judges.expire()


def main(scans=300):
    with tempfile.TemporaryDirectory() as folder, Service(Settings(data_dir=Path(folder))) as service:
        units = Unit(), Unit(shift=3, gain=1.05, baseline=0.01, blur=4)
        first, second = (CarySimulator(Path(folder), unit=unit).training_set() for unit in units)
        service.models.add("bench", specsort.train(first, recipe="pca-lda").to_bytes(), "bench")
        standardise(service, first, second)
        judges, version = service.ingest.judges, service.models.get("bench")
        with service.database.read() as connection:
            contenders = {
                "A scan of an instrument without standards": lambda: service.ingest(
                    Arrival([second[0]], "bench", "plain")
                ),
                "A scan of a standardised one": lambda: service.ingest(
                    Arrival([second[0]], "bench", "moved")
                ),
                "Of either: finding its version": lambda: judges.get("moved", "bench"),
                "Of either: whether standards are awaited": lambda: standards.turn_at(connection, "plain"),
            }
            turns = [{name: cpu_seconds(work, scans) for name, work in contenders.items()} for _ in range(5)]
        for name in contenders:
            print(f"{name}: {1e6 * min(turn[name] for turn in turns):.0f} µs")
        moving = cpu_seconds(lambda: judges.foresee("moved", version), 3)
        print(f"Moving a version, {len(first.x)} points: {moving:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
