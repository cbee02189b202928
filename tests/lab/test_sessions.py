import re
from contextlib import contextmanager
from datetime import timedelta

import httpx
import pytest

from specsort.roles import Role
from specsort.store import sessions
from tests.serving import api_client, running, wait_for

# Every other change needs a manager.
OPERATORS_MAY = re.compile(
    r"/(session|models/1/(classify|cluster|files)|samples(/1/(scans|files|close|cancel|replicates/1/(at|de)tach))?"
    r"|instruments/1/(scans|checks|reference|interval)|cameras/1/(start|stop|references/1)"
    r"|captures/1/bring-back|worklist(/file)?|standardisations/1/(scans|measuring|spectra/1))"
)


@contextmanager
def browser(lab, role=Role.OPERATOR):
    """A client that has signed in as ann and forgotten her key."""
    key = lab.service.keys.create("ann", role, "tests")
    with api_client(lab.url, None) as http:
        reply = http.post("/session", headers={"Authorization": f"Bearer {key}"})
        assert key not in reply.text + reply.headers["set-cookie"]
        assert {"httponly", "samesite=strict"} <= set(reply.headers["set-cookie"].lower().split("; "))
        http.headers["X-Session-Token"] = reply.json()["token"]
        yield http


def test_a_session_has_its_keys_name_and_role_until_it_signs_out(lab):
    with browser(lab) as http:
        assert http.get("/session").json() == {"name": "ann", "role": "operator"}
        assert (
            http.post("/samples", json={"sample": "a", "claimed": "pear", "model": "fruit"}).json()["actor"]
            == "ann"
        )
        assert http.put("/models/fruit").status_code == 403
        assert http.post("/session").status_code == 401
        cookies = httpx.Cookies(dict(http.cookies))
        assert http.delete("/session").status_code == 204 and not http.cookies
        http.cookies = cookies
        assert http.get("/results").status_code == 401


def test_neither_half_of_a_session_opens_anything_alone(small_lab):
    with browser(small_lab) as http, api_client(small_lab.url, None) as without_cookie:
        link = {"session_token": http.headers.pop("X-Session-Token")}
        assert http.get("/results", headers={"Sec-Fetch-Site": "same-origin"}).status_code == 401
        assert (
            http.get("/results", headers={"X-Session-Token": next(iter(http.cookies.values()))}).status_code
            == 401
        )
        assert without_cookie.get("/results", params=link).status_code == 401
        assert http.get("/exports/results.csv", params=link).status_code == 200
        assert http.post("/instruments/probe/scans", params=link).status_code == 401


def test_replicas_share_a_session_and_revoking_its_key_ends_it(lab, tmp_path, database_url):
    with browser(lab) as http, running(tmp_path / "data", database_url=database_url) as replica:

        def status():  # as through a load balancer, which keeps the Host header
            return http.get(f"{replica.url}/api/v1/results", headers={"Host": lab.url[7:]}).status_code

        assert status() == 200
        lab.service.keys.revoke("ann", "tests")
        lab.service.keys.create("ann", Role.MANAGER, "tests")
        assert http.get("/results").status_code == 401
        wait_for(lambda: status() == 401)


def test_a_session_expires(small_lab, monkeypatch):
    monkeypatch.setattr(sessions, "LIFETIME", timedelta())
    with browser(small_lab) as http:
        assert http.cookies and http.get("/results").status_code == 401


@pytest.mark.parametrize("role", [None, Role.VIEWER, Role.OPERATOR])
def test_every_route_refuses_a_cookie_alone_and_too_low_a_role(small_lab, role):
    paths = small_lab.http.get(f"{small_lab.url}/openapi.json").json()["paths"]
    routes = [
        (method, re.sub(r"\{.*?\}", "1", path.removeprefix("/api/v1")))
        for path, methods in paths.items()
        for method in methods
        if path.startswith("/api/")
    ]
    changes = [(method, path) for method, path in routes if method != "get" and path != "/session"]
    refused = {
        None: routes,
        Role.VIEWER: changes,
        Role.OPERATOR: [(method, path) for method, path in changes if not OPERATORS_MAY.fullmatch(path)],
    }[role]
    assert ("post", "/instruments/1/release") in refused
    with browser(small_lab, role or Role.MANAGER) as http:
        if role is None:
            del http.headers["X-Session-Token"]
        statuses = {route: http.request(*route).status_code for route in refused}
    assert statuses == dict.fromkeys(refused, 403 if role else 401)
