"""Random orders of exports, samples, checks, restarts and restores, against `reference.py`."""

import copy
import itertools
import random
import shutil
import uuid
from contextlib import ExitStack

import pytest

from specsort.backup.restoring import restore
from specsort.backup.saving import back_up
from tests.lab.bench import export, open_lab
from tests.lab.reference import Export, Reference, Sample
from tests.serving import wait_for

STEPS = 70
# Each is a part of another, or of another's exports.
IDS = ["2", "3", "23", "K-9", "K-9-B", "K-90", "CAB-7", "CAB-8", "CAB-78"]
WEIGHTS = {
    "export": 14,
    "stray": 4,
    "sample": 7,
    "check": 4,
    "attach": 4,
    "detach": 2,
    "end": 2,
    "release": 4,
    "restart": 1,
    "backup": 2,
    "restore": 1.5,
}


class Day:
    """Each step is done to the service and to the reference."""

    def __init__(self, folder, model, seed, stack):
        self.folder, self.model, self.stack, self.chance = folder, model, stack, random.Random(seed)
        self.with_names, self.numbers = seed % 2 == 0, itertools.count(1)
        self.expected, self.saved = Reference(), None
        self.cursor, self.polled = 0, []
        self.lab = stack.enter_context(open_lab(folder, model))

    def play(self):
        for step in self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
            print(step)
            getattr(self, step)()
            self.compare()

    def export(self):
        sample = self.expected.open_sample
        self.expected.take(self._written(sample.name if sample and self.with_names else None, sample))

    def stray(self):
        sample = self.expected.open_sample
        others = [name for name in IDS if not sample or name != sample.name]
        self.expected.take(self._written(self.chance.choice(others)))

    def sample(self):
        self._open("/samples", False, sample=self.chance.choice(IDS), instrument="ftir")

    def check(self):
        self._open("/instruments/ftir/checks", True)

    def attach(self):
        if (sample := self.expected.open_sample) and sample.skipped:
            chosen = sample.skipped.pop(self.chance.randrange(len(sample.skipped)))
            self._change(chosen, "attach")
            self.expected.attach(chosen)

    def detach(self):
        if (sample := self.expected.open_sample) and sample.replicates:
            chosen = self.chance.choice(sample.replicates)
            self._change(chosen, "detach", reason="wrong jar")
            self.expected.detach(chosen)

    def end(self):
        if sample := self.expected.open_sample:
            closes = not sample.is_check and self.chance.random() < 0.7
            sample.ended = "closed" if closes else "cancelled"
            action, body = ("close", {}) if closes else ("cancel", {"reason": "x"})
            self.lab.post(f"/samples/{self._latest()['id']}/{action}", **body)

    def release(self):
        reply = self.lab.http.post("/instruments/ftir/release", json={"reason": "cleaned"})
        assert reply.is_success == self.expected.release()

    def restart(self):
        self.stack.close()
        self.stray()
        self.lab = self.stack.enter_context(open_lab(self.folder, self.model))

    def backup(self):
        file, _ = back_up(self.lab.service.settings, self.folder / f"{next(self.numbers)}.zip")
        self.saved = file, copy.deepcopy(self.expected)

    def restore(self):
        if self.saved:
            self.stack.close()
            shutil.rmtree(self.folder / "data")
            restore(self.lab.service.settings, self.saved[0], "ann")
            self.expected = self.expected.restored(self.saved[1])
            self.lab = self.stack.enter_context(open_lab(self.folder, self.model))

    def compare(self):
        lab, expected = self.lab, self.expected
        wait_for(lambda: len(lab.get("/results", limit=1000)["results"]) >= len(expected.exports))
        results = lab.get("/results", limit=1000)["results"]
        self.ids = dict(
            zip((each.path for each in expected.exports), (r["id"] for r in results), strict=True)
        )
        owners = {each.path: sample.name for sample in expected.samples for each in sample.replicates}
        assert [(r["held"], r["label"], r["sample"] if "sample_id" in r else None) for r in results] == [
            (held := expected.is_held(each), None if held else each.fruit, owners.get(each.path))
            for each in expected.exports
        ]
        samples = lab.get("/samples", limit=200)["samples"][::-1]
        assert [(s["sample"], s["verdict"], [r["file_name"] for r in s["replicates"]]) for s in samples] == [
            (sample.name, expected.verdict(sample), [each.path for each in sample.replicates])
            for sample in expected.samples
        ]
        state = lab.get("/instruments/ftir")
        assert (bool(state["hold"]), state["overdue"]) == (expected.hold is not None, expected.check_due)
        page = lab.get("/results", after=self.cursor, limit=1000)
        self.cursor, self.polled = page["next"], self.polled + [result["id"] for result in page["results"]]
        assert set(self.ids.values()) <= set(self.polled) and len(set(self.polled)) == len(self.polled)

    def _written(self, names, sample=None):
        names = names or ("production" if self.with_names else None)
        number = next(self.numbers)
        path = f"{names}_{number:04}.csv" if names else f"{uuid.UUID(int=self.chance.getrandbits(128))}.csv"
        # A sample's own replicates agree, so that its verdict does not hang on how they are weighed.
        fruit = self.chance.choice(["apple", "apple", "pear"])
        fruit = sample.replicates[0].fruit if sample and sample.replicates else fruit
        self.lab.write(path, export(fruit))
        return Export(path, fruit, names)

    def _open(self, route, is_check, **order):
        planned = self.chance.randint(1, 3)
        reply = self.lab.http.post(route, json={"claimed": "apple", "replicates": planned, **order})
        assert reply.status_code == (409 if self.expected.open_sample else 201)
        if reply.is_success:
            self.expected.samples.append(Sample(reply.json()["sample"], planned, is_check))

    def _latest(self):
        return self.lab.get("/samples", limit=1)["samples"][0]

    def _change(self, chosen, action, **body):
        self.lab.post(f"/samples/{self._latest()['id']}/replicates/{self.ids[chosen.path]}/{action}", **body)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_day_follows_the_rules(tmp_path, fruit_model, seed):
    with ExitStack() as stack:
        Day(tmp_path, fruit_model, seed, stack).play()
