import pytest
import trustme

from specsort.outputs import courier, outputs
from tests.receivers import Receiver


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(courier, "STORE_SECONDS", 0.05)
    monkeypatch.setattr(courier, "FIRST_PAUSE", 0.05)
    monkeypatch.setattr(outputs, "TURN_SECONDS", 0.1)


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """The files of an authority, and of a server's certificate and key."""
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return folder / "ca.pem", folder / "server.pem"
