"""What the dashboard refuses, and how it fails."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from specsort.roles import Role
from specsort.store import results
from tests.dashboard.visitor import MARKUP
from tests.edge.pair import BOX_KEY
from tests.lab.bench import export, open_lab
from tests.serving import running, wait_for
from tests.support import run_cli


@pytest.fixture
def lab(tmp_path, fruit_model):
    with open_lab(tmp_path, fruit_model) as opened:
        yield opened


@pytest.fixture
def neighbour():
    """Another program on this host, which notes the cookies that a browser sends it."""
    cookies = []

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<title>Neighbour</title>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", cookies
        server.shutdown()


def test_another_site_cannot_use_the_session(visitor, lab, neighbour):
    """Another port is the hardest case: SameSite takes it for the same site, so the cookie travels."""
    address, cookies = neighbour
    visitor.sign_in(lab.url)
    scans, poll = f"{lab.url}/api/v1/instruments/probe/scans", f"{lab.url}/api/v1/results"
    visitor.page.goto(f"{address}/api/")
    assert cookies[0].startswith("specsort_")
    assert httpx.get(poll, headers={"Cookie": cookies[0]}).status_code == 401
    assert visitor.page.evaluate("localStorage.length") == 0
    with visitor.expecting("401"):
        with visitor.page.expect_response(scans) as reply:
            visitor.page.evaluate(
                "action => document.body.appendChild("
                "Object.assign(document.createElement('form'), {action, method: 'post'})).submit()",
                scans,
            )
        assert reply.value.status == 401
        visitor.page.wait_for_url(scans)
        assert visitor.page.goto(poll).status == 401
        visitor.page.goto(lab.url)
        visitor.arrives_at("Overview")
    assert lab.get("/results")["results"] == []


def test_each_role_is_offered_what_it_may_do_until_its_key_is_revoked(visitor, lab, tmp_path):
    sample = lab.measure("pear")
    offered = {Role.VIEWER: (0, 0), Role.OPERATOR: (1, 0), Role.MANAGER: (1, 1)}
    for role, (measuring, deciding) in offered.items():
        visitor.page.goto(f"{lab.url}/#/")
        visitor.field("Key").fill(lab.service.keys.create(f"a {role}", role, "tests"))
        visitor.button("Sign in").click()
        visitor.arrives_at("Overview")
        visitor.opens("Checks")
        expect(visitor.button("Run check")).to_have_count(measuring)
        expect(visitor.button("Change schedule")).to_have_count(deciding)
        visitor.goes_to(f"#/samples/{sample['id']}", "S-1")
        expect(visitor.answer).to_have_text("Does not conform")
        expect(visitor.button("Override")).to_have_count(deciding)
        with visitor.expecting("401"):
            assert not run_cli("keys", "revoke", f"a {role}", "--data-dir", tmp_path / "data")
            visitor.sees("its key was revoked")
            visitor.page.goto("about:blank")


def test_markup_stays_text_on_every_page(visitor, lab):
    lab.post("/instruments/probe/checks", claimed="apple", sample=MARKUP)
    lab.scan("pear")
    sample = lab.measure("apple", sample=MARKUP, lot=MARKUP)
    lab.post(f"/samples/{sample['id']}/override", verdict="conforms", reason=MARKUP)
    [result] = sample["replicates"]
    lab.post("/datasets/fruit/labels", spectrum_ids=[result["spectrum_id"]], label=MARKUP)
    lab.write(f"{MARKUP}.csv", b"Buy milk.\n")
    visitor.sign_in(lab.url)
    pages = {
        "#/": "Overview",
        "#/samples": "Samples",
        f"#/samples/{sample['id']}": MARKUP,
        "#/history": "History",
        f"#/results/{result['id']}": MARKUP,
        "#/instruments/ftir": "ftir",
        "#/datasets": "Data sets",
        "#/datasets/fruit": "fruit",
        "#/datasets/fruit/stored": "Add stored spectra to fruit",
        "#/audit": "Audit trail",
    }
    for address, title in pages.items():
        visitor.goes_to(address, title)
        expect(visitor.main).to_contain_text(MARKUP)
        expect(visitor.main.locator("img")).to_have_count(0)


def test_files_dropped_on_any_page_are_classified_and_a_bad_one_is_named(visitor, lab):
    visitor.sign_in(lab.url)
    visitor.drops({"notes.txt": b"Buy milk.", "jar.csv": export("plum")})
    visitor.arrives_at("Classify files")
    visitor.button("Classify").click()
    expect(visitor.row("jar.csv")).to_contain_text("plum")
    expect(visitor.main.locator(".notice")).to_contain_text("notes.txt")


def test_a_reclassified_result_is_history_and_not_news(visitor, lab):
    old = lab.scan("apple", sample="old")
    visitor.sign_in(lab.url)
    with lab.service.database.write() as connection:
        again = old | {"id": "again", "job": "a job"}
        connection.execute(results.results.insert(), results.to_row(again))
    lab.scan("pear", sample="new")
    expect(visitor.row("new")).to_have_count(1)
    expect(visitor.row("old")).to_have_count(1)
    visitor.opens("History")
    expect(visitor.row("Reclassified")).to_have_count(1)


def test_a_hub_shows_a_boxs_hold_and_leaves_its_samples_to_the_box(visitor, tmp_path, fruit_model):
    with (
        running(tmp_path / "hub", box_keys={"line": BOX_KEY}) as hub,
        open_lab(tmp_path, fruit_model, hub_url=hub.url, hub_key=BOX_KEY) as box,
    ):
        visitor.sign_in(hub.url)
        box.check("pear")
        sample = box.measure("apple", replicates=2)
        visitor.sees("line/probe: results are on hold")
        expect(visitor.row("S-1")).to_contain_text("On hold")
        url = f"/samples/{sample['id']}"
        wait_for(lambda: hub.http.get(url).is_success)
        assert "belongs to the box line" in hub.http.post(f"{url}/close").json()["detail"]
        box.post(f"{url}/close")
        box.check("apple")
        box.post("/instruments/probe/release", reason="cleaned")
        expect(visitor.row("S-1")).to_contain_text("Classified")
        visitor.opens("Boxes", "Edge boxes")
        expect(visitor.row("probe")).to_contain_text("fruit v1")

        visitor.opens("History")
        visitor.field("Select all").check()
        visitor.button("Label selected").click()
        visitor.confirms("Save label", {"True class": "apple"})
        assert hub.http.get("/datasets/fruit").json()["classes"][0]["spectra"] == 3

        hub.http.post("/worklist", json={"samples": [{"sample": "S-2", "claimed": "apple"}]})
        visitor.scans_barcode("S-2")
        expect(visitor.button("Start measuring")).to_be_focused()
        visitor.opens("Worklist")
        visitor.sees("Waiting (1)")
        visitor.page.close()
