import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from specsort.api import gateway
from tests.serving import AXIS, all_results, fruit, running, two_columns

NEW = fruit(per_class=2, seed=1)
URL = "/models/fruit/classify"


def test_answers_are_the_models_own_and_the_input_is_kept(api, fruit_model):
    body = json.dumps({"y": NEW.y.tolist(), "sample": NEW.samples.tolist()}).encode()
    results = api.http.post(URL, content=body).json()["results"]

    expected = fruit_model.classify(NEW)
    assert [result["nearest"] for result in results] == list(NEW.labels)
    assert [result["confidence"] for result in results] == pytest.approx(list(expected.confidence))
    assert [result["sample"] for result in results] == list(NEW.samples)
    assert {(r["model"], r["model_version"], r["simulated"]) for r in results} == {("fruit", 1, False)}
    assert all_results(api.http) == results
    assert api.http.get(f"/results/{results[1]['id']}").json() == results[1]
    stored = api.http.get(f"/spectra/{results[3]['spectrum_id']}").json()
    assert (stored["x"], stored["y"], stored["results"]) == (AXIS.tolist(), NEW.y[3].tolist(), [results[3]])
    assert api.http.get(f"/spectra/{stored['id']}/original").content == body


def test_other_units_are_converted_for_the_model_but_stored_as_sent(api):
    percent = (100 * 10 ** -NEW.y[0]).tolist()
    body = {"x": (1e7 / AXIS).tolist(), "y": percent, "x_unit": "nm", "y_unit": "%T"}
    [converted] = api.http.post(URL, json=body).json()["results"]
    [plain] = api.http.post(URL, json={"y": NEW.y[0].tolist()}).json()["results"]
    assert converted["gate_score"] == pytest.approx(plain["gate_score"], rel=1e-6)
    assert api.http.get(f"/spectra/{converted['spectrum_id']}").json()["y"] == percent[::-1]


def test_a_repeated_request_is_stored_once_even_when_the_repeats_race(api):
    def send(y):
        return api.http.post(URL, json={"y": y.tolist()}, headers={"Idempotency-Key": "lot 7"})

    with ThreadPoolExecutor(8) as pool:
        replies = [reply.json() for reply in pool.map(send, [NEW.y[0]] * 16)]
    assert replies == [{"results": all_results(api.http)}] * 16
    assert len(replies[0]["results"]) == 1
    clash = send(NEW.y[1])
    assert clash.status_code == 409
    assert "different request" in clash.json()["detail"]


def test_a_file_seen_again_is_stored_once_and_judged_by_the_model_now_active(api, fruit_model):
    content = two_columns(AXIS, NEW.y[2])

    def send():
        return api.http.post(URL, files={"file": ("梨 1.csv", content)}).json()["results"][0]

    first = send()
    assert (first["sample"], first["nearest"]) == ("梨 1", "pear")
    assert send() == first
    api.http.put("/models/fruit", content=fruit_model.to_bytes())
    api.http.post("/models/fruit/activate", json={"version": 2})
    second = send()
    assert (second["spectrum_id"], second["model_version"]) == (first["spectrum_id"], 2)
    assert send() == second
    assert all_results(api.http) == [first, second]
    original = api.http.get(f"/spectra/{first['spectrum_id']}/original")
    assert original.content == content
    assert original.headers["content-disposition"] == "attachment; filename*=UTF-8''%E6%A2%A8%201.csv"


def test_a_wrong_axis_is_refused_by_name_and_still_stored(api):
    reply = api.http.post(URL, json={"x": (AXIS + 500).tolist(), "y": NEW.y[0].tolist()})
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert "1400" in reply.json()["detail"] and "900" in reply.json()["detail"]
    [result] = all_results(api.http)
    assert reply.json()["results"] == [result]
    assert (result["verdict"], result["label"]) == ("bad_scan", None)


@pytest.mark.parametrize("missing", [None, float("nan"), float("inf")])
def test_a_missing_value_is_a_bad_scan(api, missing):
    y = [missing, *NEW.y[0, 1:]]
    [result] = api.http.post(URL, content=json.dumps({"y": y})).json()["results"]
    assert (result["verdict"], result["label"]) == ("bad_scan", None)
    assert result["reason"]
    assert api.http.get(f"/spectra/{result['spectrum_id']}").json()["y"][0] is None


def test_any_text_is_stored_as_a_sample_id(api):
    for sample in ("<img src=x onerror=alert(1)>", "'); DROP TABLE results; --", "é\n茶", "a\0b"):
        assert api.http.post(URL, json={"y": NEW.y[0].tolist(), "sample": sample}).is_success
        assert all_results(api.http)[-1]["sample"] == sample.replace("\0", "\ufffd")


def test_bad_requests_name_their_cause_and_store_nothing(api):
    y = NEW.y[0].tolist()
    good = ("file", ("good.csv", two_columns(AXIS, NEW.y[0])))
    for sent, status, cause in [
        ({"content": b""}, 422, "Invalid JSON"),
        ({"json": {}}, 422, "y: Field required"),
        ({"json": {"y": []}}, 422, "y is empty"),
        ({"json": {"y": y[1:]}}, 422, "119 points, but the model's axis has 120"),
        ({"json": {"y": [y, y[1:]]}}, 422, "equal length"),
        ({"json": {"y": [1, "2", 3]}}, 422, "y.1: Input should be a valid number"),
        ({"json": {"y": [[1, 2], [3, True]]}}, 422, "y.1.1: Input should be a valid number"),
        ({"json": {"y": [*y[1:], False]}}, 422, "y.119: Input should be a valid number"),
        ({"json": {"y": [True, *y[1:]]}}, 422, "y.0: Input should be a valid number"),
        ({"json": {"x": [*AXIS[1:].tolist(), None], "y": y}}, 422, "not a finite number"),
        ({"content": '{"x": [1, Infinity], "y": [1, 2]}'}, 422, "not a finite number"),
        ({"content": '{"x": [-Infinity, 1], "y": [1, 2]}'}, 422, "not a finite number"),
        ({"json": {"y": y, "yunit": "%T"}}, 422, "yunit"),
        ({"json": {"y": y, "y_unit": "furlongs"}}, 422, "not a y unit"),
        ({"json": {"y": y, "sample": ["a", "b"]}}, 422, "2 sample ids"),
        ({"json": {"y": y, "sample": "s" * 300}}, 413, "256 characters"),
        ({"json": {"x": [1, 2], "y": [[1, 2]] * 20_001}}, 413, "at most 20,000"),
        ({"files": [good, ("file", ("nothing.csv", b""))]}, 422, "empty"),
        ({"files": {"upload": good[1]}}, 422, "named 'file'"),
        ({"files": [good], "data": {"layout": "diagonal"}}, 422, "layout"),
    ]:
        reply = api.http.post(URL, **sent)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert api.http.post("/models/veg/classify", json={"y": y}).status_code == 404
    assert all_results(api.http) == []


def test_a_body_past_the_limit_is_refused_with_or_without_a_stated_length(tmp_path, fruit_model, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_BODY_BYTES", 1000)
    with running(tmp_path) as api:
        api.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        assert api.http.post(URL, content=b" " * 1001).status_code == 413
        assert api.http.post(URL, content=iter([b" " * 600] * 2)).status_code == 413


def test_a_poller_sees_each_result_once_while_others_write(api):
    def write(writer):
        bodies = ({"y": NEW.y[: 1 + turn % 3].tolist(), "sample": writer} for turn in range(12))
        return [result["id"] for body in bodies for result in api.http.post(URL, json=body).json()["results"]]

    seen, cursor = [], 0
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, writer) for writer in range(8)]
        while True:
            finished = all(writer.done() for writer in writers)
            page = api.http.get("/results", params={"after": cursor, "limit": 7}).json()
            seen, cursor = seen + [result["id"] for result in page["results"]], page["next"]
            if finished and not page["results"]:
                break
    assert sorted(seen) == sorted(np.concatenate([writer.result() for writer in writers]))
    assert api.http.get("/results", params={"after": "latest"}).json() == {"results": [], "next": cursor}


def test_events_stream_what_polling_gives_and_resume(api):
    def next_event(lines):
        cursor = next(line for line in lines if line.startswith("id: "))
        return cursor.removeprefix("id: "), json.loads(next(lines).removeprefix("data: "))

    with api.http.stream("GET", "/events") as stream:
        results = api.http.post(URL, json={"y": NEW.y[:2].tolist()}).json()["results"]
        cursor, first = next_event(stream.iter_lines())
    with api.http.stream("GET", "/events", headers={"Last-Event-ID": cursor}) as stream:
        assert [first, next_event(stream.iter_lines())[1]] == results


def test_a_cursor_from_another_database_is_refused_rather_than_left_to_skip(api):
    api.http.post("/models/fruit/classify", json={"y": fruit().y[0].tolist()})
    last = api.http.get("/results").json()["next"]
    assert api.http.get("/results", params={"after": last}).json() == {"results": [], "next": last}
    for route in ("/results", "/events"):
        reply = api.http.get(route, params={"after": last + 1})
        assert reply.status_code == 409 and "replaced" in reply.json()["detail"]
