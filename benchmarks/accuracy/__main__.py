"""Print the tables of docs/accuracy.md."""

import argparse
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import authenticity, contest, quantities, transfer, verdicts
from specsort import OutlierWarning
from tests.support import DATA


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    tables = parser.add_subparsers(required=True)
    against = tables.add_parser("grid", help="auto against an expert's grid search")
    against.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    against.add_argument("--cache", type=Path, help="a folder that keeps the grid's results")
    against.set_defaults(run=lambda options: contest.run(options.seeds, options.cache))
    gate = tables.add_parser("gate", help="what the gate rejects")
    gate.add_argument("--splits", type=int, default=100)
    gate.set_defaults(run=lambda options: verdicts.gate(options.splits))
    labels = tables.add_parser("labels", help="how often each recipe's labels are right")
    labels.add_argument("--splits", type=int, default=3)
    labels.set_defaults(run=lambda options: verdicts.labels(options.splits))
    lots = tables.add_parser("authenticity", help="substitutes, one class, bad training scans and powders")
    lots.add_argument("parts", nargs="*", help="of: substitutes, one-class, bad-scans, powders")
    lots.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3])
    lots.set_defaults(run=lambda options: authenticity.run(options.seeds, options.parts))
    amounts = tables.add_parser("quantities", help="auto against a PLS grid; intervals; the cost of serving")
    amounts.add_argument("parts", nargs="*", default=["errors", "intervals", "cost"])
    amounts.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    amounts.add_argument("--cache", type=Path, help="a folder that keeps the peers' results")
    amounts.set_defaults(run=lambda options: quantities.run(options.parts, options.seeds, options.cache))
    moves = tables.add_parser("transfer", help="moved models against chemotools; classes; seasons; cost")
    moves.add_argument("parts", nargs="*", default=["errors", "classes", "wrong", "seasons", "cost"])
    moves.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    moves.set_defaults(run=lambda options: transfer.run(options.parts, options.seeds))
    options = parser.parse_args()
    if not DATA.is_dir():
        parser.error(f"{DATA} is absent; set SPECSORT_TEST_DATA to the folder that holds labelled/")
    warnings.simplefilter("ignore", OutlierWarning)
    with threadpool_limits(1):
        options.run(options)


if __name__ == "__main__":
    main()
