"""Run benchmarks, and write their figures into docs/performance.md and benchmarks/results.md."""

import argparse
import multiprocessing
import os
import sys

from benchmarks import page


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(page.NAMES)}")
    parser.add_argument("--print", action="store_true", help="leave the page as it is")
    options = parser.parse_args()
    if unknown := set(options.names) - set(page.NAMES):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    spawn, failed = multiprocessing.get_context("spawn"), []
    for name in options.names or page.NAMES:
        # A process each, so that none inherits another's memory, caches or pinned core.
        process = spawn.Process(target=page.measure, args=(name, not options.print))
        process.start()
        process.join()
        if process.exitcode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed, and left as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
