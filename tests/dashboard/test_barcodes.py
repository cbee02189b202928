"""A barcode reader types into whatever is there, and waits for nothing."""

import time

import pytest
from playwright.sync_api import expect

from tests.lab.bench import open_lab

API = "**/api/v1/**"


@pytest.fixture
def lab(tmp_path, fruit_model, visitor):
    with open_lab(tmp_path, fruit_model) as opened:
        visitor.sign_in(opened.url)
        yield opened
        visitor.page.close()


def holds(visitor, sample, lot, claimed):
    for label, value in {"Sample id": sample, "Lot": lot, "Claimed class": claimed}.items():
        expect(visitor.field(label)).to_have_value(value)


def scans(visitor, *codes, gap=0.0, delay=0):
    for code in codes:
        visitor.page.keyboard.type(f"{code}\n", delay=delay)
        time.sleep(gap)


@pytest.mark.parametrize("code", ["pea", "pears", "p", "apple pie"])
def test_a_class_that_the_model_lacks_selects_none(visitor, lab, code):
    scans(visitor, "S-1", "L-1")
    expect(visitor.field("Claimed class")).to_be_focused()
    scans(visitor, code)
    visitor.sees(f"“{code}” is not a class")
    holds(visitor, "S-1", "L-1", "")
    scans(visitor, "PLUM")
    holds(visitor, "S-1", "L-1", "plum")


def test_the_next_samples_codes_do_not_complete_one_whose_class_was_refused(visitor, lab):
    scans(visitor, "S-1", "L-1", "not tested", "S-2", "L-2", "pear", "")
    holds(visitor, "", "", "pear")
    expect(visitor.field("Sample id")).to_be_focused()
    assert lab.get("/samples")["samples"] == []


def test_no_list_is_changed_by_the_first_letters_of_a_code(visitor, lab):
    visitor.opens("Checks")
    visitor.field("Known class").focus()
    scans(visitor, "P-17")
    visitor.sees("is not among the choices")
    expect(visitor.field("Known class")).to_have_value("apple")
    scans(visitor, "plum")
    expect(visitor.field("Known class")).to_have_value("plum")


@pytest.mark.parametrize("page", ["Overview", "Samples"])
def test_a_finished_id_is_looked_up_and_the_next_code_is_the_next_sample(visitor, lab, page):
    lab.measure("apple", sample="OLD", lot="L-0")
    visitor.opens(page)
    scans(visitor, "OLD")
    visitor.sees("Samples named OLD")
    expect(visitor.field("Sample id")).to_be_focused()
    scans(visitor, "NEW", "L-1", "pear", "")
    visitor.arrives_at("NEW")
    newest = lab.get("/samples")["samples"][0]
    assert (newest["sample"], newest["lot"], newest["claimed"]) == ("NEW", "L-1", "pear")


def test_a_finished_id_is_measured_again_by_a_press_or_by_its_own_lot(visitor, lab):
    lab.measure("apple", sample="OLD", lot="L-0")
    scans(visitor, "OLD")
    visitor.button("Measure it again").click()
    scans(visitor, "L-9", "plum")
    holds(visitor, "OLD", "L-9", "plum")
    scans(visitor, "OLD", "L-0", "pear")
    holds(visitor, "OLD", "L-0", "pear")


def test_codes_keep_their_fields_at_any_pace(visitor, lab):
    for number, (gap, delay) in enumerate([(0, 0), (0.1, 0), (0, 15), (0.03, 5), (0.3, 0)]):
        visitor.opens("Audit trail")
        scans(visitor, f"SAMPLE-{number}", f"LOT 7/{number}", "pear", gap=gap, delay=delay)
        holds(visitor, f"SAMPLE-{number}", f"LOT 7/{number}", "pear")
        expect(visitor.button("Start measuring")).to_be_focused()


@pytest.mark.parametrize("moment", ["Overview", "Samples", "reload"])
def test_codes_wait_out_an_outage(visitor, lab, moment):
    visitor.opens("Samples" if moment == "Samples" else "Overview")
    with visitor.expecting("net::ERR_"):
        visitor.page.route(API, lambda route: route.abort())
        if moment == "reload":
            visitor.page.reload()
            visitor.sees("Waiting for the service")
        visitor.page.keyboard.type("S-1\nL-1\npe", delay=20)
        visitor.page.unroute(API)
        expect(visitor.field("Lot")).to_have_value("L-1")
        scans(visitor, "ar")
        holds(visitor, "S-1", "L-1", "pear")


def test_a_code_decides_nothing_in_a_dialog(visitor, lab):
    sample = lab.post("/samples", sample="S-1", claimed="apple", instrument="probe")
    visitor.goes_to(f"#/samples/{sample['id']}", "S-1")
    visitor.button("Cancel sample").click()
    dialog = visitor.page.get_by_role("dialog")
    scans(visitor, "S-2", "L 2", "")
    confirm = dialog.get_by_role("button", name="Cancel sample")
    confirm.focus()
    scans(visitor, "no residue")
    expect(confirm).not_to_have_attribute("aria-busy", "true")
    assert lab.get(f"/samples/{sample['id']}")["state"] == "open"
    visitor.page.keyboard.press("Enter")
    expect(visitor.answer).to_have_text("Cancelled")


def test_codes_that_end_in_tab_are_queued_too(visitor, lab):
    for number, page in enumerate(["Overview", "Samples"]):
        visitor.opens(page)
        for code in (f"S-{number}", "L-1", "pear"):
            visitor.page.keyboard.type(code)
            visitor.page.keyboard.press("Tab")
        holds(visitor, f"S-{number}", "L-1", "pear")
        expect(visitor.button("Start measuring")).to_be_focused()


def test_a_listed_id_opens_its_sample_but_a_link_to_it_does_not(visitor, lab):
    visitor.opens("Worklist")
    visitor.drops({"list.csv": b"Sample;Lot;Claimed;Reference\nS-1;L-1;Pear;O-1\nS-2;L-2;plum;O-2\n"})
    visitor.sees("2 added")
    visitor.link("S-2").click()
    holds(visitor, "S-2", "L-2", "plum")
    visitor.opens("Overview")
    scans(visitor, "S-1", "L-1")
    visitor.arrives_at("S-1")
    scans(visitor, "pear")
    visitor.sees("O-1")
    [sample] = lab.get("/samples")["samples"]
    assert [sample[name] for name in ("lot", "claimed", "reference")] == ["L-1", "pear", "O-1"]
    visitor.opens("Overview")
    with visitor.expecting("409"):
        scans(visitor, "S-2")
        expect(visitor.main.get_by_text("S-1 is still open")).to_be_in_viewport(ratio=1)
