"""A service with outputs and no HTTP, which starts in a moment."""

from contextlib import contextmanager

from specsort.ingest import Arrival
from specsort.service import Service
from specsort.settings import Settings
from specsort.store import feed
from tests.serving import fruit, wait_for


class Station(Service):
    def measure(self, count=1, instrument="bench"):
        """The ids of the new results, which are those of their events."""
        spectra = fruit(per_class=count)[:count]
        return ids(self.ingest(Arrival([spectra], model=None, instrument=instrument)))

    def feed(self):
        return [event for _, event in feed.after(self.database, 0, 10_000).entries]

    def settled(self, name="out"):
        return wait_for(lambda: (now := self.outputs.state(name)).status == "ok" and not now.backlog and now)

    def failing(self, words="", name="out"):
        return wait_for(
            lambda: (now := self.outputs.state(name)).status == "failing" and words in now.last_error and now
        )


@contextmanager
def station(folder, database_url=None, **outputs):
    with Station(Settings(data_dir=folder, database_url=database_url, outputs=outputs)) as service:
        service.start()
        yield service


def ids(events):
    return [event["id"] for event in events]
