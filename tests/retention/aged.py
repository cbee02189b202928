"""Helpers for a service whose records a test makes old."""

from specsort.retention import rule
from specsort.store.columns import timestamp
from tests.serving import AXIS, fruit, two_columns, wait_for

BOTH = {"originals_days": 1, "spectra_days": 1}


def age_everything(monkeypatch):
    """All that is stored by now is older than a rule's days, and nothing later is."""
    now = timestamp()
    monkeypatch.setattr(rule, "_days_ago", lambda _: now)


def export(number):
    return two_columns(AXIS, fruit(seed=number).y[0])


def upload(http, number, name=None, model="fruit"):
    files = {"file": (name or f"lot-{number}.csv", export(number))}
    return http.post(f"/models/{model}/classify", files=files).raise_for_status().json()["results"][0]


def apply(http, **wanted):
    """Set the rule, or run the standing one, and return how the run went."""
    if wanted:
        http.put("/retention", json={**wanted, "reason": "The disk is small."}).raise_for_status()
    else:
        http.post("/retention/run").raise_for_status()
    return wait_for(lambda: not (state := http.get("/retention").json())["running"] and state["last_run"])


def places(http, result):
    found = http.get(f"/spectra/{result['spectrum_id']}/whereabouts").json()
    return found["original"]["place"], found["values"]["place"]


def original(http, result):
    return http.get(f"/spectra/{result['spectrum_id']}/original")
