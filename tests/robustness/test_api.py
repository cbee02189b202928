"""No request to a route of our OpenAPI description gets a 500 or goes unanswered, on either database."""

import json
from urllib.parse import quote, urlencode

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from specsort.edge import batches
from tests.edge.pair import BOX_KEY
from tests.robustness.effort import EFFORT
from tests.robustness.furnished import furnished
from tests.serving import AXIS, KEY, two_columns

TEXTS = ["a\0b", "\ud800", "", "9" * 3000]
DATES = ["0001-01-01T00:00:00+23:59", "9999-12-31", "2026-02-30", "2026-01-31T23:59:60Z"]
NUMBERS = [2**31, 2**63, -(2**63) - 1, 10**400, 0, 1e308, 5e-324, float("nan"), float("inf")]
JSON = dict | list | str | int | float | None

schemathesis.serializer(batches.MEDIA_TYPE)(lambda _, value: as_bytes(value))


@pytest.fixture
def target(tmp_path, database_url, fruit_model):
    with furnished(tmp_path, database_url, fruit_model) as (served, known):
        yield Target(served, known)


class Target:
    def __init__(self, served, known):
        self.url, self.http, self.known = served.url, served.http, known
        self.description = self.http.get(f"{self.url}/openapi.json").json()
        self.faults = {}

    def send(self, method, template, path=(), query=(), headers=(), **body):
        """Note a failure. 503 is an answer where a camera or the queue of jobs is busy."""
        if "{sample_id}" in template and path["sample_id"] == "open":
            order = {"sample": "s", "claimed": "apple", "instrument": "probe"}
            for sample in self.http.get("/samples", params={"limit": 1}).json()["samples"]:
                self.http.post(f"/samples/{sample['id']}/cancel", json={"reason": "next"})
            path = path | {"sample_id": self.http.post("/samples", json=order).json().get("id", "none")}
        url = template.format_map({name: quote(as_bytes(v), safe="") for name, v in dict(path).items()})
        url += "?" + urlencode({name: as_bytes(value) for name, value in dict(query).items()})
        sent = {name: quote(as_bytes(value)) for name, value in dict(headers).items()}
        sent["Authorization"] = f"Bearer {BOX_KEY if '/hub/' in template else KEY}"
        sent["Connection"] = "close"  # as the server does after a 500
        if "json" in body:
            sent["Content-Type"], body = "application/json", {"content": json.dumps(body["json"])}
        with self.http.stream(method, self.url + url, headers=sent, **body) as reply:
            if "event-stream" not in reply.headers.get("content-type", ""):
                reply.read()
        # Values that a database refuses must not pass for an outage.
        if reply.status_code >= 500 and (reply.status_code != 503 or "database" in reply.text):
            self.faults.setdefault(f"{method} {template}", f"{url[:200]} {body!r:.200} {reply.text}")

    def usable(self, name, schema):
        """A value that the route accepts; of a request's own fields, only those that it needs."""
        schema = self.resolved(schema)
        if "properties" in schema:
            return {key: self.usable(key, schema["properties"][key]) for key in schema.get("required", ())}
        if name in self.known or name == "sample_id":
            return self.known.get(name, "open")
        if schema.get("type") == "array":
            return [self.usable("", schema.get("items", {}))]
        return (
            schema["enum"][-1]
            if "enum" in schema
            else {"string": "a", "boolean": False}.get(schema.get("type"), 1)
        )

    def spoilt(self, name, schema):
        """The usable value, with each of its parts in turn replaced by what trips databases and parsers."""
        schema = self.resolved(schema)
        if "properties" in schema:
            usable = self.usable(name, schema)
            for key, part in schema["properties"].items():
                yield from (usable | {key: value} for value in self.spoilt(key, part))
        elif schema.get("type") == "array":
            rest = self.usable(name, schema)[1:] if name in ("points", "y") else []
            items = schema.get("items") or schema["prefixItems"][0]
            yield from ([value, *rest] for value in self.spoilt("", items))
            yield from ([[value, 1], *rest] for value in NUMBERS if name == "points")
        elif schema.get("type") == "object":
            yield from (value for text in TEXTS for value in ({text: "a"}, {"results": text}))
        elif schema.get("type") in ("integer", "number"):
            yield from NUMBERS if schema["type"] == "number" else NUMBERS[:5]
        else:
            yield from TEXTS + DATES * (name in ("since", "until", "before", "oldest_waiting"))

    def resolved(self, schema):
        if "$ref" in schema:
            return self.resolved(self.description["components"]["schemas"][schema["$ref"].split("/")[-1]])
        return self.resolved(schema["anyOf"][0]) if "anyOf" in schema else schema


def as_bytes(value):
    return str(value).encode(errors="surrogatepass")


def test_each_parameter_and_field_takes_a_hostile_value(target):
    target.faults.clear()
    places = {"path": "path", "query": "query", "header": "headers"}
    for template, methods in target.description["paths"].items():
        for method, operation in methods.items():
            parameters = operation.get("parameters", [])
            content = operation.get("requestBody", {}).get("content", {})
            usual = {place: {} for place in places.values()}
            for each in filter(lambda each: each.get("required"), parameters):
                usual[places[each["in"]]][each["name"]] = target.usable(each["name"], each["schema"])
            if body := content.get("application/json", {}).get("schema"):
                usual["json"] = target.usable("", body)
                for value in target.spoilt("", body):
                    target.send(method, template, **usual | {"json": value})
            for each in parameters:
                place = places[each["in"]]
                for value in target.spoilt(each["name"], each["schema"]):
                    target.send(method, template, **usual | {place: usual[place] | {each["name"]: value}})
    assert not target.faults


@pytest.mark.timeout(240 * EFFORT)
@pytest.mark.filterwarnings("ignore:Do not use the `random` module")  # the service's threads do
def test_requests_that_schemathesis_makes_up(target):
    target.faults.clear()
    schema = schemathesis.openapi.from_dict(target.description)
    for found in schema.get_all_operations():
        for mode in list(schemathesis.GenerationMode)[:EFFORT]:
            try_out(target, found.ok(), mode)
    assert not target.faults


def try_out(target, operation, mode):
    @settings(max_examples=2 * EFFORT, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of(st.none(), operation.as_strategy(generation_mode=mode)), st.integers(0, 4))
    def sends(case, luck):
        if case is None:
            return
        path = case.path_parameters or {}
        if luck:
            path = {
                name: target.known.get(name, "open" if name == "sample_id" else path[name]) for name in path
            }
        body = {}
        if isinstance(case.body, bytes):
            body = {"content": case.body}
        elif case.media_type == "application/json" and isinstance(case.body, JSON):
            body = {"json": case.body}
        elif case.media_type == "multipart/form-data" and isinstance(case.body, dict):
            fields = {name: (None, as_bytes(value)) for name, value in case.body.items()}
            body = {"files": fields | {"file": ("a.csv", two_columns(AXIS, target.known["y"][0]))}}
        target.send(operation.method, operation.path, path, case.query or {}, case.headers or {}, **body)

    sends()
