import socket
import ssl

import httpx
import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from specsort.api import server
from specsort.errors import ConfigError
from specsort.settings import Settings
from tests.edge.pair import BOX_KEY, classify, drained, ids
from tests.serving import KEY, running


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    issued.private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    return authority


def test_a_hub_speaks_only_tls_to_browsers_and_boxes(tmp_path, authority, fruit_model):
    files = {"base": tmp_path, "tls_cert": "cert.pem", "tls_key": "key.pem"}
    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY}, **files) as hub:
        trusting = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        signed_in = httpx.post(
            f"{hub.url}/api/v1/session", headers={"Authorization": f"Bearer {KEY}"}, verify=trusting
        )
        assert hub.url.startswith("https://") and "; Secure" in signed_in.headers["set-cookie"]
        with pytest.raises(httpx.TransportError):
            httpx.get(f"{hub.url.replace('https', 'http')}/health")
        with running(tmp_path / "box", hub_url=hub.url, hub_key=BOX_KEY, hub_ca=tmp_path / "ca.pem") as box:
            box.service.models.add("fruit", fruit_model.to_bytes(), "tests")
            classify(box, 2)
            drained(box)
            assert ids(hub) == ids(box)


def test_behind_a_proxy_that_ends_tls_the_cookie_is_secure(tmp_path):
    with running(tmp_path, allowed_hosts=["spectra.example"]) as served:
        browser = {"Host": "spectra.example", "Origin": "https://spectra.example"}
        assert "; Secure" in served.http.post("/session", headers=browser).headers["set-cookie"]
        assert "; Secure" not in served.http.post("/session").headers["set-cookie"]


def test_a_bad_certificate_is_named_before_the_port_is_taken(tmp_path, authority):
    authority.issue_cert("other.example").private_key_pem.write_to_path(tmp_path / "other.pem")
    key = serialization.load_pem_private_key((tmp_path / "key.pem").read_bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (tmp_path / "locked.pem").write_bytes(
        key.private_bytes(*form, serialization.BestAvailableEncryption(b"x"))
    )
    for cert, key, message in (
        (None, "key.pem", "needs tls_cert"),
        ("cert.pem", None, "certificate and its key"),
        ("cert.pem", "absent.pem", "absent.pem.*No such file"),
        ("cert.pem", "other.pem", "mismatch"),
        ("cert.pem", "locked.pem", "has a passphrase"),
    ):
        with pytest.raises(ConfigError, match=message):
            server.listen(Settings(base=tmp_path, port=0, tls_cert=cert, tls_key=key))
    server.listen(Settings(base=tmp_path, port=0, tls_cert="both.pem")).close()


def test_connections_send_at_once_on_any_event_loop():
    with (
        server.listen(Settings(port=0)) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
