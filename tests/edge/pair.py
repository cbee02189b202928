"""Helpers for a box and its hub."""

import sqlite3
from contextlib import closing

from tests.serving import all_results, fruit, wait_for

BOX_KEY = "key-of-the-box"


def port_of(served):
    return int(served.url.rpartition(":")[2])


def link(box):
    return box.http.get("/link").json()["link"]


def drained(box):
    return wait_for(lambda: (state := link(box))["status"] == "connected" and not state["backlog"] and state)


def classify(served, count=1, sample=None, **sent):
    body = {"y": fruit().y[:count].tolist(), "sample": sample}
    return served.http.post("/models/fruit/classify", json=body, **sent).raise_for_status().json()["results"]


def ids(served):
    return [result["id"] for result in all_results(served.http)]


def copy_database(source, target):
    target.mkdir()
    with (
        closing(sqlite3.connect(source / "specsort.db")) as live,
        closing(sqlite3.connect(target / "specsort.db")) as copy,
    ):
        live.backup(copy)
