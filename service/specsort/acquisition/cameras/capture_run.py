"""A run over a capture on disk, which may go on after it seemed to have ended."""

from collections.abc import Sequence

from specsort.acquisition.cameras.run import Run
from specsort.imaging.sorter import FoundObject
from specsort_drivers.specim import Frames

# The first and last line, then the first and last column.
Bounds = list[int]


class CaptureRun(Run):
    # The objects that the capture's end has cut, in this run or an earlier one. Each was stored then.
    cut: Sequence[Bounds] = ()
    passed_over = 0
    # An earlier run saw it end, so an object on its last line is no sign of a pause.
    ended_before = False

    def shows_object(self, frames: Frames) -> bool:
        if self.sorter is None or self.ended_before:
            return False
        return bool(self.sorter.classifier.classify(frames).codes.any())

    def finish(self) -> None:
        still_open = self._uncounted(self.sorter.flush() if self.sorter else [])
        super()._deliver(still_open)
        super().finish()
        self.cut = [*self.cut, *map(_bounds, still_open)]

    def _deliver(self, objects: list[FoundObject]) -> None:
        super()._deliver(self._uncounted(objects))

    def _uncounted(self, objects: list[FoundObject]) -> list[FoundObject]:
        new = [each for each in objects if not any(_grew_from(_bounds(each), cut) for cut in self.cut)]
        self.passed_over += len(objects) - len(new)
        return new


def _bounds(found: FoundObject) -> Bounds:
    seen = found.seen
    return [seen["first_line"], seen["last_line"], seen["first_sample"], seen["last_sample"]]


def _grew_from(whole: Bounds, cut: Bounds) -> bool:
    """One that began earlier and lies around the cut one is another object."""
    return whole[0] == cut[0] and whole[1] > cut[1] and whole[2] <= cut[2] and whole[3] >= cut[3]
