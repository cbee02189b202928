"""A job's process. It takes its work from standard input and answers on standard output, both as pickles."""

import os
import pickle
import signal
import sys
import threading
import traceback

from specsort.jobs.context import Context
from specsort.jobs.executors import open_executor
from specsort_models.errors import SpecsortError


def main() -> None:
    # Ctrl+C reaches the whole process group; the service decides what becomes of its jobs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers

    def send(kind: str, content: object) -> None:
        pickle.dump((kind, content), answers)
        answers.flush()

    def progress(done: int, total: int, what: str) -> None:
        send("progress", {"done": done, "total": total, "what": what})

    settings, work = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_service, daemon=True).start()
    try:
        with open_executor(settings) as executor:
            output = work(Context(settings, progress, executor))
    except SpecsortError as error:
        send("refusal", str(error))
    except Exception:
        send("fault", traceback.format_exc())
    else:
        send("output", output)


def _end_with_service() -> None:
    """The pipe closes when the service ends, even by a kill."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
