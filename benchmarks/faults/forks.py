"""Start `specsort serve` in a fork of a process that has done its imports, most of a start's cost."""

import multiprocessing
import os
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["benchmarks.faults.warm"])


class Fork(_CONTEXT.Process):
    """It is ended as a `subprocess.Popen` is."""

    def __init__(self, environment, folder, log):
        super().__init__(target=_serve, args=[environment, folder, log], daemon=True)
        self.start()

    def poll(self):
        return self.exitcode

    def wait(self):
        self.join()


def _serve(environment, folder, log):
    from specsort.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    with log.open("a") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    sys.argv = ["specsort", "serve"]
    main()
