"""Print the figures of the fault run, or stop at the first broken promise."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.faults import crashes, outages, overload, replicas
from benchmarks.faults.nodes import site
from specsort_models.training import train
from tests.postgres import Postgres
from tests.serving import fruit


def show(name, figures):
    print(f"{name}: {'; '.join(f'{what} {value:,}' for what, value in figures.items())}", flush=True)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description=__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=100, help="by default 100")
    kills = parser.parse_args().kills
    model = train(fruit(), "pca-lda")
    with tempfile.TemporaryDirectory() as folder:
        with Postgres() as postgres, site(Path(folder), postgres, model) as lab:
            show("Crashes", crashes.run(lab, kills))
            show("Two replicas", replicas.run(lab, 20_000))
            show("Full disk", outages.full_disk(lab))
            show("Database down", outages.database_down(lab))
        for figures in overload.run(Path(folder), model):
            show("Overload", figures)


if __name__ == "__main__":
    main()
