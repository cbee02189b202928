import httpx
import numpy as np
import pandas as pd
import pytest

import specsort
from tests.serving import AXIS, KEY, fruit, running, two_columns

NEW = fruit(per_class=1, seed=1)


@pytest.fixture
def client(tmp_path, fruit_model):
    with running(tmp_path / "data") as api, specsort.Client(api.url, KEY) as client:
        assert client.put_model("fruit", fruit_model) == 1
        yield client


def test_a_round_trip(client, tmp_path, fruit_model):
    (file := tmp_path / "a.csv").write_bytes(two_columns(AXIS, NEW.y[1]))
    results = client.classify("fruit", NEW) + client.classify("fruit", NEW.y[0], sample="x")
    results += client.classify_files("fruit", file, sample="y")
    assert [result["nearest"] for result in results] == [*NEW.labels, "apple", "pear"]
    assert [result["sample"] for result in results] == [*NEW.samples, "x", "y"]
    assert list(client.results()) == results
    np.testing.assert_array_equal(client.spectrum(results[2]["spectrum_id"]).y[0], NEW.y[2])
    assert client.original(results[-1]["spectrum_id"]) == file.read_bytes()
    client.activate("fruit", client.put_model("fruit", fruit_model))
    assert client.models()[0]["active_version"] == 2
    assert client.roll_back("fruit") == 1


def test_a_frame_goes_by_its_headings_as_in_the_model(client, fruit_model):
    descending = pd.DataFrame(NEW.y[:, ::-1], columns=AXIS[::-1], index=NEW.samples.tolist())
    rounded, counted = pd.DataFrame(NEW.y, columns=AXIS.round()), pd.DataFrame(NEW.y).assign(note="ripe")
    for frame in descending, descending.iloc[1], rounded, counted:
        results = client.classify("fruit", frame)
        assert [result["gate_score"] for result in results] == pytest.approx(
            fruit_model.classify(frame).gate_score
        )
    assert [result["sample"] for result in client.classify("fruit", descending)] == list(NEW.samples)


@pytest.mark.parametrize("digits", [0, 2])
def test_a_rounded_axis_is_the_models_own_at_each_door(client, tmp_path, fruit_model, digits):
    frame = pd.DataFrame(NEW.y[:1], columns=AXIS.round(digits))
    (file := tmp_path / "a.csv").write_bytes(two_columns(frame.columns, NEW.y[0]))
    results = client.classify("fruit", frame) + client.classify_files("fruit", file)
    results += fruit_model.classify(frame).records() + fruit_model.classify(specsort.Spectra(frame)).records()
    [exact] = fruit_model.classify(NEW[0]).records()
    assert [result["gate_score"] for result in results] == pytest.approx([exact["gate_score"]] * 4, rel=1e-9)
    np.testing.assert_array_equal(client.spectrum(results[0]["spectrum_id"]).x, frame.columns)


def test_a_refusal_carries_the_services_words(client):
    with pytest.raises(specsort.ServiceError, match="no model named 'veg'") as raised:
        client.classify("veg", NEW)
    assert raised.value.status == 404


def test_a_lost_reply_is_retried_and_stored_once(client, monkeypatch, caplog):
    send, losses = httpx.Client.send, [httpx.ReadError("lost")] * 2

    def lose_replies(*arguments, **options):
        reply = send(*arguments, **options)
        if losses:
            raise losses.pop()
        return reply

    monkeypatch.setattr(httpx.Client, "send", lose_replies)
    assert client.classify("fruit", NEW.y[0]) == list(client.results())
    assert not losses
    assert [record.name for record in caplog.records].count("stamina") == 2


def test_the_address_may_end_in_the_routes_prefix(tmp_path):
    with running(tmp_path / "data") as api, specsort.Client(f"{api.url}/api/v1/", KEY) as client:
        assert client.models() == []
