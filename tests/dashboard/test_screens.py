"""A page says what is so."""

import pytest
from playwright.sync_api import expect

from tests.edge.pair import BOX_KEY, classify
from tests.lab.bench import open_lab
from tests.serving import running, wait_for
from tests.specim.test_capture_folder import BELT, watching
from tests.specim.test_live_camera import rig_in


@pytest.fixture
def lab(tmp_path, fruit_model, visitor):
    with open_lab(tmp_path, fruit_model) as opened:
        visitor.sign_in(opened.url)
        yield opened
        visitor.page.close()


def test_a_page_under_the_live_light_keeps_up(visitor, lab):
    visitor.opens("Audit trail")
    expect(visitor.page.get_by_text("Live", exact=True)).to_be_visible()
    lab.http.put("/instruments/probe/check-schedule", json={"every_hours": 8, "reason": "A new rule"})
    expect(visitor.row("A new rule")).to_have_count(1)
    visitor.opens("History")
    expect(visitor.page.get_by_text("Connected", exact=True)).to_be_visible()


def test_a_long_lot_leaves_the_verdict_in_sight(visitor, lab):
    lab.measure("pear", sample="S20270104A0001", lot="0123456789ABCDEF" * 2)
    visitor.page.set_viewport_size({"width": 1280, "height": 800})
    for page in ("Samples", "History"):
        visitor.opens(page)
        assert visitor.main.locator(".table").evaluate("table => table.scrollWidth <= table.clientWidth")


def test_the_sample_form_says_that_a_check_is_overdue(visitor, lab):
    visitor.opens("Samples")
    visitor.field("Measure with").select_option("probe (fruit)")
    lab.http.put("/instruments/probe/check-schedule", json={"every_hours": 1e-6}).raise_for_status()
    visitor.sees("A check of probe is overdue")


def test_the_camera_page_shows_a_hold_and_a_second_click_on_stop_starts_nothing(visitor, tmp_path):
    with rig_in(tmp_path, record=False) as rig:
        rig.http.put("/instruments/fx/check-schedule", json={"every_hours": 1e-6}).raise_for_status()
        visitor.sign_in(rig.api.url)
        visitor.opens("Camera")
        visitor.sees("A check of fx is overdue")
        visitor.button("Start").click()
        visitor.sees("The results of fx are on hold")
        visitor.sees("Measured on hold")
        assert set(rig.view()["objects"]) == {"on_hold"}
        place = visitor.button("Stop").bounding_box()
        for _ in range(2):
            visitor.page.mouse.click(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
            visitor.sees("Stopped")
        expect(visitor.button("Stop")).to_be_disabled()
        assert visitor.button("Stop").bounding_box() == place
        assert not rig.view()["running"]
        visitor.page.close()


def test_the_camera_page_lists_refused_captures(visitor, tmp_path):
    data = BELT.record(tmp_path / "in/tray", 8)
    data.with_suffix(".hdr").write_text("ENVI\nsamples = many\n")
    with watching(tmp_path, patience_seconds=0.2) as http:
        [refused] = wait_for(lambda: http.get("/instruments/rig").json()["unreadable"])
        visitor.sign_in(str(http.base_url).removesuffix("/api/v1/"))
        visitor.opens("Camera")
        expect(visitor.row(refused["path"])).to_contain_text(refused["reason"])
        visitor.page.close()


def test_the_boxes_page_offers_only_what_can_be_assigned(visitor, tmp_path, fruit_model):
    with (
        running(tmp_path / "hub", box_keys={"line": BOX_KEY}) as hub,
        open_lab(tmp_path, fruit_model, hub_url=hub.url, hub_key=BOX_KEY) as box,
    ):
        classify(box)
        wait_for(lambda: hub.service.models.active("fruit@line"))
        hub.service.models.add("other", fruit_model.to_bytes(), "tests")
        visitor.sign_in(hub.url)
        visitor.opens("Boxes", "Edge boxes")
        expect(visitor.row("probe")).to_contain_text("fruit v1The box's own")
        visitor.button("Assign a model").click()
        expect(visitor.page.get_by_role("dialog").get_by_role("option")).to_have_text(["other"])
        visitor.confirms("Assign")
        expect(visitor.row("other v1")).to_contain_text("No instrument uses it")
        visitor.page.close()
