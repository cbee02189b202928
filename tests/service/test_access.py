import re

import httpx
import pytest

from specsort.roles import Role
from tests.serving import KEY, api_client, process, running, wait_for
from tests.support import run_cli


@pytest.fixture
def served(tmp_path):
    with running(tmp_path, allowed_hosts=["Lab.example"]) as api:
        yield api


def test_every_route_refuses_a_missing_or_wrong_key_and_a_viewer_changes_nothing(served):
    paths = served.http.get(f"{served.url}/openapi.json").json()["paths"]
    viewer = served.service.keys.create("visitor", Role.VIEWER, "tests")
    routes = [
        (method, served.url + re.sub(r"\{.*?\}", "1", path))
        for path, methods in paths.items()
        for method, operation in methods.items()
        if operation.get("security") != []
    ]
    assert len(routes) > 10
    for key in (None, "wrong"):
        with api_client(served.url, key) as http:
            assert {route: http.request(*route).status_code for route in routes} == dict.fromkeys(routes, 401)
    changes = [route for route in routes if route[0] != "get" and not route[1].endswith("/session")]
    with api_client(served.url, viewer) as http:
        assert {route: http.request(*route).status_code for route in changes} == dict.fromkeys(changes, 403)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:80", 200), ("lab.example", 200), ("other.example", 400), ("[", 400)],
)
def test_the_host_header_is_checked(served, host, status):
    assert served.http.get(f"{served.url}/health", headers={"Host": host}).status_code == status


def test_no_other_site_is_allowed_in_and_the_api_page_loads_nothing_from_one(served):
    reply = served.http.get("/results", headers={"Origin": "https://other.example"})
    assert "access-control-allow-origin" not in reply.headers
    page = httpx.get(f"{served.url}/docs").text
    links = re.findall(r'(?:src|href)="(.*?)"', page)
    assert links and all(served.http.get(served.url + link).is_success for link in links)


def test_metrics_count_requests(served):
    served.http.get("/results")
    metrics = served.http.get(f"{served.url}/metrics").text
    assert 'specsort_request_seconds_count{operation="poll_results",status="200"}' in metrics


def test_keys_made_and_revoked_on_the_command_line_reach_a_running_service(served, tmp_path, capsys):
    assert run_cli("keys", "create", "bench 1", "--role", "operator", "--data-dir", tmp_path) == 0
    secret = capsys.readouterr().out.strip()
    with api_client(served.url, secret) as http:
        assert http.get("/results").status_code == 200
        assert http.put("/models/x").status_code == 403
        assert run_cli("keys", "revoke", "bench 1", "--data-dir", tmp_path) == 0
        wait_for(lambda: http.get("/results").status_code == 401)
    assert run_cli("keys", "list", "--data-dir", tmp_path) == 0
    assert "bench 1" in capsys.readouterr().out
    assert not any(secret.encode() in file.read_bytes() for file in tmp_path.glob("specsort.db*"))


def test_a_changed_first_key_replaces_the_old_one_which_stays_revoked(served):
    keys = served.service.keys
    assert keys.ensure_first(None) is None
    keys.ensure_first("another")
    keys.ensure_first(KEY)
    assert served.http.get("/results").status_code == 401
    with api_client(served.url, "another") as http:
        assert http.get("/results").status_code == 200


def test_a_signal_stops_the_service_cleanly_with_a_stream_open(tmp_path):
    with (
        process("serve", "--port", 0, "--data-dir", tmp_path) as api,
        api.http.stream("GET", "/events") as stream,
    ):
        lines = stream.iter_lines()
        assert next(lines) == ": waiting"
        api.process.terminate()
        assert list(lines) == [""]
        assert api.process.wait(60) == 0
    assert not (tmp_path / "specsort.db-wal").exists()
