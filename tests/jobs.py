"""Jobs without a process of their own, which takes twenty times as long to start as a test's job to run."""

import pickle

from specsort.jobs.executors import JobContext, open_executor
from specsort.jobs.process import JobProcess
from specsort_models.errors import SpecsortError


def _piped(value):
    return pickle.loads(pickle.dumps(value))


class JobInThread(JobProcess):
    """The work and its output are still pickled. A kill takes effect at the next report of progress."""

    def run(self, settings, job_id, work):
        with open_executor(settings) as executor:
            return _piped(_piped(work)(JobContext(settings, self._report, executor, job_id)))

    def _report(self, done, total, what):
        if self._killed:
            raise SpecsortError("The job was killed.")
        self.progress = {"done": done, "total": total, "what": what}
