import io
import json

import numpy as np
import pytest

from specsort import Client
from specsort.client import ServiceError
from specsort.ingest import bodies
from specsort.store import originals
from specsort_models.errors import DataError, LimitError
from tests.serving import AXIS, KEY, all_results, fruit, running

NEW = fruit(per_class=2, seed=1)
URL = "/models/fruit/classify"


def npy(y, **fields):
    body = io.BytesIO()
    np.save(body, y)
    return body.getvalue() + (json.dumps(fields).encode() if fields else b"")


def answers(results):
    return [{k: v for k, v in r.items() if k not in ("id", "spectrum_id", "created_at")} for r in results]


def test_an_array_is_answered_as_its_json_is_and_kept_byte_for_byte(api):
    named = {"sample": NEW.samples.tolist(), "lot": "Öl 7", "simulated": True}
    in_nm = {"x": (1e7 / AXIS).tolist(), "x_unit": "nm", "y_unit": "%T"}
    for y, fields in [(NEW.y, {}), (NEW.y, named), (100 * 10 ** -NEW.y[0], in_nm)]:
        expected = api.http.post(URL, json={"y": y.tolist(), **fields}).json()["results"]
        results = api.http.post(URL, content=npy(y, **fields)).json()["results"]
        assert answers(results) == answers(expected)
        original = api.http.get(f"/spectra/{results[-1]['spectrum_id']}/original")
        assert original.content == npy(y, **fields)
        assert original.headers["content-disposition"].endswith(".npy")
        assert np.array_equal(np.load(io.BytesIO(original.content)), y)
        again = api.http.get(f"/results/{results[-1]['id']}/recomputation").json()
        assert (again["same"], again["source"]) == (True, "original")
    with api.service.database.read() as connection:
        stored = {row.size: len(row.content) for row in connection.execute(originals.originals.select())}
    assert stored[len(npy(NEW.y, **named))] < 400


@pytest.mark.parametrize("kind", ["<f8", ">f8", "<f4", "<f2", "<i8", ">u2"])
def test_any_real_type_order_and_version_reads_as_numpy_reads_it(fruit_model, kind):
    y = np.asfortranarray((1000 * NEW.y).astype(kind))
    for version in [(1, 0), (2, 0), (3, 0)]:
        np.lib.format.write_array(body := io.BytesIO(), y, version)
        assert np.array_equal(bodies.parse_body(body.getvalue(), fruit_model).spectra.y, y)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (npy(NEW.y.astype(object)), "real numbers, not object"),
        (npy(NEW.y.astype(complex)), "real numbers, not complex"),
        (npy(np.rec.fromarrays(NEW.y)), "real numbers, not void"),
        (npy(NEW.y[None]), r"shape is \(1, 6, 120\)"),
        (npy(NEW.y[:0]), r"shape is \(0, 120\)"),
        (npy(NEW.y).replace(b"(6, 120), } ", b"(-6, 120), }"), "shape is"),
        (npy(NEW.y).replace(b"(6, 120), }      ", b"(6000000, 120), }"), "at most 5,000,000 values"),
        (npy(NEW.y).replace(b"(6, 120)", b"((6, 120"), "header cannot be read"),
        (npy(NEW.y).replace(b"(6, 120), }   ", b"(True, 120), }"), "header cannot be read"),
        (npy(NEW.y)[:7], "header cannot be read"),
        (npy(NEW.y)[:-1], "needs 5,888 bytes, but the body has 5,887"),
        (npy(AXIS) + npy(NEW.y), "Only a JSON object"),
        (npy(NEW.y, smaple="a"), "smaple"),
        (npy(NEW.y, sample=["a", "b"]), "sample ids"),
        (npy(NEW.y.T), "y has 6 points.* a row, not a column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_is_refused_with_the_cause(fruit_model, body, words):
    with pytest.raises((DataError, LimitError), match=words):
        bodies.parse_body(body, fruit_model)


def test_json_may_start_with_the_mark_that_windows_editors_write(fruit_model):
    for start, fields in [(npy(NEW.y), {}), (b"", {"y": NEW.y.tolist()})]:
        sent = bodies.parse_body(start + json.dumps({"lot": "7", **fields}).encode("utf-8-sig"), fruit_model)
        assert sent.lot == "7" and np.array_equal(sent.spectra.y, NEW.y)


def test_the_client_sends_arrays_and_its_keys_outlast_an_upgrade(api, monkeypatch):
    with Client(api.url, KEY) as client, monkeypatch.context() as released:
        released.setattr(bodies, "is_npy", lambda _: False)
        early = client.classify("fruit", NEW, idempotency_key="early")
        assert json.loads(client.original(early[0]["spectrum_id"]))["y"] == NEW.y.tolist()
    with Client(api.url, KEY) as client:
        assert client.classify("fruit", NEW, idempotency_key="early") == early
        late = client.classify("fruit", NEW, idempotency_key="late")
        assert np.array_equal(np.load(io.BytesIO(client.original(late[0]["spectrum_id"]))), NEW.y)
        assert client.classify("fruit", NEW, idempotency_key="late") == late
        with pytest.raises(ServiceError, match="different request"):
            client.classify("fruit", NEW, sample="another", idempotency_key="late")
    assert answers(late) == answers(early)
    assert all_results(api.http) == early + late


def test_few_and_many_rows_are_stored_in_order_whatever_their_text(api):
    sent = []
    for count in (1, 32, 33):
        samples = [f"$1 %s ?\0 {number}" for number in range(count)]
        api.http.post(URL, content=npy(NEW.y[[0] * count], sample=samples)).raise_for_status()
        sent += [sample.replace("\0", "\ufffd") for sample in samples]
    assert [result["sample"] for result in all_results(api.http)] == sent


def test_an_array_sent_as_a_file_is_told_the_cure(tmp_path, fruit_model):
    with running(tmp_path) as api:
        api.service.models.add("fruit", fruit_model.to_bytes(), "tests")
        refusal = api.http.post(URL, files={"file": ("y.npy", npy(NEW.y))})
        assert refusal.status_code == 422
        assert "y.npy" in refusal.json()["detail"] and "--data-binary @PATH" in refusal.json()["detail"]
