"""The file under [models] is the one in use, and a way without TLS is named."""

import socket

import pytest
from structlog.testing import capture_logs

import specsort
from specsort.api import server
from specsort.service import Service
from specsort.settings import Settings
from tests.serving import fruit
from tests.support import run_cli


@pytest.fixture(scope="module")
def files():
    return [specsort.train(fruit(seed=seed), recipe="pca-lda").to_bytes() for seed in (1, 2, 3)]


def test_a_changed_file_is_activated_and_an_unchanged_one_leaves_a_managers_choice(
    tmp_path, database_url, files
):
    def start(index, then=lambda models: None):
        (tmp_path / "m.specsort").write_bytes(files[index])
        settings = Settings(
            data_dir=tmp_path, database_url=database_url, models={"m": tmp_path / "m.specsort"}
        )
        with Service(settings) as service:
            active = service.models.get("m").version
            then(service.models)
            return active

    assert [start(index) for index in (0, 1, 0, 0, 1, 0)] == [1, 2, 1, 1, 2, 1]
    start(0, lambda models: models.activate("m", models.add("m", files[2], "ann"), "ann"))
    with capture_logs() as logged:
        assert start(0) == 3
    assert "but version 3 was activated since" in str(logged)
    assert [start(index) for index in (2, 0)] == [3, 1]


@pytest.mark.parametrize(
    ("settings", "exposed"),
    [
        ({}, 0),
        ({"host": "localhost"}, 0),
        ({"host": "::1", "hub_url": "http://[::1]:8000"}, 0),
        ({"host": "0.0.0.0", "tls_cert": "cert.pem", "hub_url": "https://hub.example"}, 0),
        ({"host": "0.0.0.0"}, 1),
        ({"host": "::"}, 1),
        ({"hub_url": "http://hub.example"}, 1),
        ({"host": "bench.example", "hub_url": "http://hub.example"}, 2),
    ],
)
def test_each_way_that_a_key_would_travel_unencrypted_is_named(settings, exposed):
    assert len(list(Settings(**settings).exposures())) == exposed


def test_serve_and_doctor_say_so(tmp_path, capsys, monkeypatch):
    assert not run_cli("doctor", "--data-dir", tmp_path, "--host", "0.0.0.0")
    assert "without TLS" in capsys.readouterr().out
    loopback = socket.create_server(("127.0.0.1", 0))
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: loopback)
    with capture_logs() as logged, server.listen(Settings(host="0.0.0.0")):
        assert "without TLS" in str(logged)
