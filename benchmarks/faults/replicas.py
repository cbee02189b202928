"""Poll a hub of two replicas while 32 clients write to it."""

import itertools
from collections import Counter

from benchmarks.faults.load import Load
from benchmarks.faults.nodes import Node


def run(site, spectra):
    with Node(site.folder / "replica", database_url=site.database_url) as second:
        cursor, seen, turns = second.cursor(), Counter(), itertools.cycle([site.hub, second])

        def poll():
            nonlocal cursor
            page = next(turns).get("/results", after=cursor, limit=1000)
            seen.update(result["id"] for result in page["results"])
            cursor = page["next"]
            return page["results"]

        polls = 0
        with Load("replicas", [site.hub, second], clients=32) as load:
            while len(load.acknowledged) < spectra:
                polls += bool(poll())
        while poll():
            pass
    written = Counter(id_ for id_, *_ in load.acknowledged)
    faults = {"missed": (written - seen).total(), "seen twice": (seen - written).total()}
    assert not any(faults.values()), faults
    return {"polls with news": polls, **faults, **load.check(site.database_url)}
