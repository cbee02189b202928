"""The link as people see it: on the hub, on the box and in `specsort doctor`."""

import ssl
from datetime import timedelta

import httpx
import pytest
import trustme

from specsort.client import Client
from specsort.edge import boxes
from specsort.errors import ConfigError
from specsort.service import Service
from specsort.settings import Settings
from tests.edge.pair import BOX_KEY, drained, link, port_of
from tests.relay import Relay
from tests.serving import KEY, running, wait_for
from tests.support import run_cli


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys):
    def run(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SPECSORT_{name.upper()}", str(value))
        return run_cli("doctor", "--data-dir", tmp_path / "unused"), capsys.readouterr().out

    return run


def test_the_hub_lists_each_box_with_its_instruments_and_last_contact(hub, tmp_path, monkeypatch):
    [unseen] = hub.http.get("/boxes").json()["boxes"]
    assert (unseen["name"], unseen["status"], unseen["backlog"]) == ("bench", "never_seen", None)
    assert link(hub) is None
    ftir = {"kind": "cary630", "folder": tmp_path / "absent", "model": "meat"}
    with running(tmp_path / "box", hub_url=hub.url, hub_key=BOX_KEY, instruments={"ftir": ftir}) as box:
        assert drained(box)["box"] == "bench"
        seen = wait_for(lambda: (seen := hub.http.get("/boxes/bench").json())["backlog"] == 0 and seen)
    [instrument] = seen["instruments"]
    assert (seen["status"], instrument["id"], instrument["status"]) == ("online", "ftir", "fault")
    assert "absent" in instrument["message"]
    monkeypatch.setattr(boxes, "_OFFLINE_AFTER", timedelta(0))
    assert hub.http.get("/boxes/bench").json()["status"] == "offline"


def test_a_revoked_key_shows_on_the_box(box, hub):
    drained(box)
    hub.service.keys.revoke("bench", "tests")
    assert "revoked" in wait_for(lambda: (state := link(box))["status"] == "rejected" and state["message"])
    assert hub.http.get("/boxes").json() == {"boxes": []}


def test_a_box_waits_for_a_hub_of_the_first_release_to_be_upgraded(hub, tmp_path, monkeypatch, doctor):
    request = Client.request

    def as_first_released(client, method, path, **sent):
        if path in ("/hub/orders", "/hub/check-in"):
            return httpx.Response(200, json={"protocol": 1, "box": "bench", "models": [], "refused": 0})
        return request(client, method, path, **sent)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "request", as_first_released)
        with running(tmp_path / "box", hub_url=hub.url, hub_key=BOX_KEY) as box:
            assert "Upgrade the hub" in wait_for(lambda: link(box)["message"])
            assert "Upgrade the hub" in " ".join(doctor(hub_url=hub.url, hub_key=BOX_KEY)[1].split())
            patch.undo()
            drained(box)


def test_an_https_hub_is_trusted_only_through_its_authority(hub, tmp_path, doctor):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Relay(port_of(hub), tls) as front:
        settings = {"hub_url": front.url, "hub_key": BOX_KEY}
        with running(tmp_path / "box", hub_ca=tmp_path / "ca.pem", **settings) as box:
            drained(box)
        status, text = doctor(**settings)
        assert status == 1 and "Set hub_ca" in text
        status, text = doctor(hub_ca=tmp_path / "ca.pem")
        assert status == 0 and "knows this box as bench" in text


def test_doctor_names_what_is_wrong_with_the_link(hub, relay, doctor):
    relay.mode = "cut"
    for url, key, cure in (
        (relay.url, BOX_KEY, "Check hub_url, the network"),
        (hub.url, "wrong", "--role edge"),
        (hub.url, KEY, "--role edge"),
        (f"{hub.url}/elsewhere", BOX_KEY, "without a path"),
    ):
        status, text = doctor(hub_url=url, hub_key=key)
        assert status == 1 and cure in text
    assert doctor(hub_url=f"{hub.url}/api/v1/", hub_key=BOX_KEY)[0] == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"hub_url": None}, "both"),
        ({"hub_key": "clé"}, "not a key"),
        ({"hub_ca": "absent.pem"}, "absent.pem"),
    ],
)
def test_unusable_settings_stop_the_start(hub, tmp_path, settings, cause):
    with pytest.raises(ConfigError, match=cause):
        Service(Settings(data_dir=tmp_path, **{"hub_url": hub.url, "hub_key": BOX_KEY} | settings))
