"""A job's process. It takes its work from standard input and answers on standard output, both as pickles."""

import gc
import os
import pickle
import signal
import sys
import threading
import traceback
from concurrent.futures import BrokenExecutor

from specsort.jobs.executors import JobContext, open_executor
from specsort_models.errors import SpecsortError


def main() -> None:
    # Ctrl+C reaches the whole process group; the service decides what becomes of its jobs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)
    # Imports make many objects that stay. But each query with a list of ids leaves that list in a cycle.
    gc.set_threshold(3000)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, loading a library hangs while a thread waits on standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a library prints must not land among the answers

    def send(kind: str, content: object) -> None:
        pickle.dump((kind, content), answers)
        answers.flush()

    def progress(done: int, total: int, what: str) -> None:
        send("progress", {"done": done, "total": total, "what": what})

    settings, job_id, work = pickle.load(requests)
    threading.Thread(target=_end_with_service, args=[requests.fileno()], daemon=True).start()
    try:
        with open_executor(settings) as executor:
            output = work(JobContext(settings, progress, executor, job_id))
    except SpecsortError as error:
        send("refusal", str(error))
    except BrokenExecutor:
        send("refusal", "One of the job's processes ended early. Is memory short? Lower job_workers.")
    except Exception:
        send("fault", traceback.format_exc())
    else:
        send("output", output)
    os._exit(0)  # closing the pipe would wait for the thread that reads it


def _end_with_service(pipe: int) -> None:
    """The pipe closes when the service ends, even by a kill."""
    os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
