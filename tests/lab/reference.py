"""The lab's rules for one instrument, written as plainly as possible. It knows whose each export is."""

import copy
from dataclasses import dataclass, field


@dataclass
class Export:
    path: str
    fruit: str
    # The sample that its name gives, or None for a name that says nothing.
    names: str | None
    hold: int | None = None
    first_hold: int | None = None


@dataclass
class Sample:
    name: str
    planned: int
    is_check: bool
    replicates: list[Export] = field(default_factory=list)
    skipped: list[Export] = field(default_factory=list)
    # How it ended short of its replicates: closed, cancelled or interrupted.
    ended: str | None = None

    @property
    def is_open(self):
        return not self.ended and len(self.replicates) < self.planned


@dataclass
class Reference:
    """Every sample and check is claimed to be an apple."""

    exports: list[Export] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    holds_begun: int = 0
    hold: int | None = None
    releasable: bool = False
    was_checked: bool = False
    check_due: bool = False

    @property
    def open_sample(self):
        return self.samples[-1] if self.samples and self.samples[-1].is_open else None

    def take(self, export):
        self.exports.append(export)
        sample = self.open_sample
        if sample and export.names in (sample.name, None):
            self.attach(export)
            if sample.is_check:
                return
        elif sample:
            sample.skipped.append(export)
        export.hold = export.first_hold = self._hold_now()

    def detach(self, export):
        sample = self.open_sample
        sample.replicates.remove(export)
        sample.skipped.append(export)
        if sample.is_check:
            export.hold = self._hold_now() or export.first_hold

    def attach(self, export):
        sample = self.open_sample
        sample.replicates.append(export)
        export.hold = export.first_hold
        if sample.is_check and export.fruit != "apple":
            sample.ended = "closed"
            self._begin_hold()
            self.was_checked, self.check_due, self.releasable = True, False, False
        elif sample.is_check and not sample.is_open:
            self.was_checked, self.check_due, self.releasable = True, False, self.hold is not None

    def release(self):
        """Whether it is allowed."""
        if allowed := self.releasable:
            self.hold, self.releasable = None, False
        return allowed

    def restored(self, backup):
        """The backup's lab, once it has taken again the exports that came since."""
        lab = copy.deepcopy(backup)
        if lab.open_sample:
            lab.open_sample.ended = "interrupted"
        if lab.was_checked:
            lab.check_due, lab.releasable = True, False
        known = {export.path for export in lab.exports}
        for export in self.exports:
            if export.path not in known:
                lab.take(Export(export.path, export.fruit, export.names))
        return lab

    def is_held(self, export):
        return export.hold is not None and export.hold == self.hold

    def verdict(self, sample):
        fruits = {export.fruit for export in sample.replicates}
        if sample.ended == "cancelled":
            return "cancelled"
        if sample.is_open:
            return "pending"
        if not sample.is_check and any(map(self.is_held, sample.replicates)):
            return "on_hold"
        if sample.ended == "interrupted":
            return "inconclusive"
        if fruits == {"apple"} and len(sample.replicates) == sample.planned:
            return "conforms"
        return "does_not_conform" if fruits == {"pear"} else "inconclusive"

    def _hold_now(self):
        if self.check_due:
            self._begin_hold()
        return self.hold

    def _begin_hold(self):
        if self.hold is None:
            self.holds_begun += 1
            self.hold = self.holds_begun
