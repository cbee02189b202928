"""Kill the box and the hub, cut the link, lose replies, crash Postgres and stop the outputs' receivers."""

import random
import time
from collections import Counter

from benchmarks.faults.listeners import Listeners
from benchmarks.faults.load import Load
from benchmarks.faults.nodes import PATIENCE
from tests.serving import wait_for

_KILLS_PER_OTHER_FAULT = 20


def run(site, kills, seed=0, clients=8):
    rng, hub, counts = random.Random(seed), site.hub, Counter()
    with site.box("bench") as box, Listeners(site.folder, victims := {"box": box, "hub": hub}) as listeners:

        def kill(name):
            victims[name].kill()
            counts[f"kills of the {name}"] += 1
            victims[name].start()

        def cut_the_link():
            site.relay.mode = "cut"
            wait_for(lambda: box.link()["status"] == "offline", PATIENCE)
            load.wait_for_more()
            site.relay.mode = "open"
            counts["cuts of the link"] += 1

        def lose_replies():
            goal, site.relay.mode = site.relay.lost_replies + 2, "deaf"
            wait_for(lambda: site.relay.lost_replies >= goal, PATIENCE)
            site.relay.mode = "open"

        def crash_postgres():
            site.postgres.stop("immediate")
            site.postgres.start()
            counts["crashes of Postgres"] += 1

        def stop_the_receivers():
            with listeners.down():
                load.wait_for_more()
            counts["stops of the receivers and the broker"] += 1

        def cut_off_the_receivers():
            with listeners.cut_off():
                load.wait_for_more()
            counts["cuts of their links"] += 1

        # Every fifth kill is followed by another while the victim starts.
        plan = [(("box", "hub")[turn % 2],) * (2 if turn % 5 == 4 else 1) for turn in range(kills)]
        while sum(map(len, plan)) > kills:
            plan.pop()
        plan += [("box",)] * (kills - sum(map(len, plan)))
        others = [cut_the_link, lose_replies, crash_postgres, stop_the_receivers, cut_off_the_receivers]
        plan += others * max(1, kills // _KILLS_PER_OTHER_FAULT)
        rng.shuffle(plan)
        with Load("crashes", [box], clients=clients, pause=0.1) as load:
            for fault in plan:
                # Strike while records are really flowing through both.
                before = hub.cursor()
                load.wait_for_more()
                wait_for(lambda: hub.cursor() > before, PATIENCE)  # noqa: B023
                _give_a_verdict(box)
                time.sleep(rng.uniform(0, 0.7))
                if callable(fault):
                    fault()
                    continue
                for again, name in enumerate(fault):
                    time.sleep(again * rng.uniform(0, 1))
                    kill(name)
        box.drain()
        heard = listeners.check()
    hub.cursor()
    return {**counts, "lost replies": site.relay.lost_replies, **load.check(site.database_url), **heard}


def _give_a_verdict(box):
    """So that the feed holds more than results."""
    order = {"sample": f"lot {time.monotonic_ns()}", "claimed": "apple", "model": "fruit"}
    opened = box.http.post("/samples", json=order).raise_for_status().json()
    box.http.post(f"/samples/{opened['id']}/cancel", json={"reason": "dropped"}).raise_for_status()
