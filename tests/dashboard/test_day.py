"""A lab's whole day, in Chromium, on the demo's four simulators."""

import csv
import io
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from specsort_drivers.simulators.cary import CarySimulator
from tests.dashboard.visitor import FORMULA, MARKUP
from tests.serving import KEY, process


@pytest.mark.timeout(540)  # it starts the demo twice and trains five models
def test_the_day(visitor, tmp_path):
    def demo(port):
        return process("demo", "--port", port, "--data-dir", tmp_path / "demo", "--interval", 0)

    with demo(0) as api:
        sign_in = next(line.split()[-1] for line in api.process.stdout if "Sign in" in line)
        see_the_instruments(visitor, sign_in)
        watch_the_camera_and_draw_regions(visitor, api.http)
        fail_a_check_and_release_the_results(visitor)
        measure_a_sample_by_barcode(visitor)
        measure_on_the_folder_instruments(visitor, api.http)
        open_an_unknown_result(visitor)
        original = drop_and_label_files(visitor, tmp_path)
        train_compare_activate_and_roll_back(visitor, api.http)
        search_and_export(visitor)
        recompute_an_old_result(visitor, api.http, original)
        read_the_audit_trail(visitor)

        visitor.opens("Overview")
        with visitor.expecting("net::ERR_"):
            api.process.kill()
            api.process.wait()
            visitor.sees("will catch up by itself")
            with demo(urlsplit(api.url).port) as again:
                expect(visitor.page.get_by_text("Live", exact=True)).to_be_visible()
                for sample in ("after the restart", "and by the cursor"):
                    again.http.post("/instruments/cary630/scans", json={"sample": sample}).raise_for_status()
                    expect(visitor.row(sample)).to_have_count(1)
                visitor.page.get_by_role("button", name="Sign out").click()
                visitor.arrives_at("Sign in")


def see_the_instruments(visitor, sign_in):
    visitor.page.goto(sign_in)
    visitor.arrives_at("Overview")
    assert KEY not in visitor.page.url + visitor.page.evaluate("JSON.stringify(localStorage)")
    models = {"antaris2": "milk", "cary630": "cabbage", "nirscan": "chrysanthemum", "specim": "fruit-residue"}
    for name, model in models.items():
        card = visitor.main.get_by_role("region", name=name)
        expect(card).to_contain_text(re.compile(f"Simulated.*{model} v1.*Last checkNone yet"))
    visitor.link("nirscan").click()
    visitor.button("Take reference").click()
    visitor.confirms("Take reference")
    visitor.sees("just now")


def watch_the_camera_and_draw_regions(visitor, http):
    page = visitor.page
    visitor.opens("Camera")
    expect(visitor.main.locator(".counts")).to_contain_text(re.compile("All objects[1-9]"))
    visitor.button("Stop").click()
    visitor.sees("Stopped")
    legend = http.get("/cameras/specim/map").json()["legend"]
    painted = page.locator("canvas").evaluate(
        """canvas => {
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return [...new Set(new Uint32Array(data.buffer))].filter(Boolean);
        }"""
    )
    colours = {f"#{value.to_bytes(4, 'little')[:3].hex()}" for value in painted}
    assert len(colours) > 1 and colours <= {entry["colour"].lower() for entry in legend}

    expect(visitor.row("Complete")).to_have_count(1)
    visitor.row("Complete").get_by_role("link").click()
    visitor.field("Show").select_option(label="Picture and regions")
    surface = visitor.main.get_by_role("application")
    expect(visitor.main.get_by_role("img", name="false colour")).to_have_js_property("naturalWidth", 384)
    box = surface.bounding_box()
    lines = http.get("/captures").json()["captures"][0]["lines"]
    scale, tall = box["width"] / 384, box["height"] / lines
    page.mouse.move(box["x"] + 100.5 * scale, box["y"] + 10.5 * tall)
    page.mouse.down()
    page.mouse.move(box["x"] + 120.5 * scale, box["y"] + 20.5 * tall, steps=3)
    page.mouse.up()
    page.keyboard.type(MARKUP)
    surface.focus()
    for key in ["Space", *["ArrowRight"] * 5, "Space", *["ArrowDown"] * 5, "Space", "Enter"]:
        page.keyboard.press(key)
    page.keyboard.type("belt")
    with page.expect_request("**/regions") as sent:
        visitor.button("Save regions").click()
    rectangle, triangle = (region["points"] for region in sent.value.post_data_json["regions"])
    bottom = 20 + 5 * -(-lines // 100)
    assert (rectangle, triangle) == ([[100, 10], [120, 20]], [[120, 20], [140, 20], [140, bottom]])
    visitor.sees("Added 2 labelled spectra")
    assert {each["label"] for each in http.get("/datasets/fruit-residue").json()["classes"]} == {
        MARKUP,
        "belt",
    }


def fail_a_check_and_release_the_results(visitor):
    def check(placed, outcome):
        visitor.goes_to("#/checks?instrument=nirscan", "Checks")
        visitor.field("Known class").select_option("special")
        visitor.button("Run check").click()
        visitor.field("Simulator measures").select_option(placed)
        visitor.button("Measure replicate").click()
        expect(visitor.answer).to_have_text(outcome)
        visitor.link("Back to checks").click()
        expect(visitor.answer).to_have_text("Results on hold")

    check("plastic", "Failed")
    expect(visitor.button("Release results")).to_have_count(0)
    visitor.starts_sample("held tea", "nirscan (chrysanthemum)", "special", 1)
    visitor.button("Measure replicate").click()
    expect(visitor.answer).to_have_text("On hold")
    check("special", "Passed")
    expect(visitor.main.get_by_role("img", name="Control chart").locator("canvas")).to_be_visible()
    visitor.button("Release results").click()
    visitor.confirms("Release", {"Reason": "The window was cleaned"})
    expect(visitor.answer).to_have_text("In control")
    visitor.opens("Samples")
    expect(visitor.row("held tea")).to_contain_text("Conforms")


def measure_a_sample_by_barcode(visitor):
    visitor.opens("Overview")
    visitor.scans_barcode(MARKUP)
    expect(visitor.field("Lot")).to_be_focused()
    visitor.scans_barcode("LOT 7/A&B")
    visitor.scans_barcode("special")
    visitor.field("Replicates").fill("2")
    visitor.button("Start measuring").press("Enter")
    visitor.arrives_at(MARKUP)
    visitor.button("Measure replicate").dblclick()
    visitor.sees("1 of 2 replicates")
    expect(visitor.button("Measure replicate")).not_to_have_attribute("aria-busy", "true")
    expect(visitor.answer).to_have_text("Measuring")
    visitor.page.keyboard.press("Enter")
    expect(visitor.answer).to_have_text("Conforms")
    expect(visitor.link("Next sample")).to_be_focused()
    expect(visitor.row("Gate score")).to_contain_text(re.compile(r"(\d\.\d{3}){4}"))
    report = visitor.reads("Report")
    assert all(text in report for text in (MARKUP, "LOT 7/A&B", "first", "second", "special"))


def measure_on_the_folder_instruments(visitor, http):
    benches = {
        FORMULA: ("cary630 (cabbage)", "no residue", "high residue"),
        "milk 1": ("antaris2 (milk)", "plain", "skimmed"),
    }
    for name, (source, claimed, placed) in benches.items():
        visitor.starts_sample(name, source, claimed, 1)
        visitor.field("Simulator measures").select_option(placed)
        visitor.button("Measure replicate").click()
        visitor.sees("1 of 1 replicate")
        # A simulated scan may be ambiguous.
        [sample] = http.get("/samples", params={"sample": name}).json()["samples"]
        words = {"does_not_conform": "Does not conform", "inconclusive": "Inconclusive"}
        expect(visitor.answer).to_have_text(words[sample["verdict"]])
    visitor.button("Override").click()
    visitor.confirms("Override", {"Verdict": "Conforms", "Reason": "The label was wrong"})
    expect(visitor.answer).to_have_text("Conforms")


def open_an_unknown_result(visitor):
    visitor.opens("History")
    visitor.field("Verdict").select_option("Unknown")
    visitor.field("Instrument").select_option("nirscan")
    visitor.button("Search").click()
    expect(visitor.main.locator("tbody tr")).to_have_count(1)
    visitor.link("CHECK-1").click()
    expect(visitor.main.get_by_role("heading", name="Bands that did not fit")).to_be_visible()
    expect(visitor.row("SD").first).to_contain_text("nm")
    for chart in ("over the band of", "among the training spectra"):
        expect(visitor.main.get_by_role("img", name=chart).locator("canvas")).to_be_visible()
    visitor.button("Recompute").click()
    visitor.sees("from the original file with the same model version: the answer is the same")


def drop_and_label_files(visitor, folder):
    simulator = CarySimulator(folder, seed=5, pause=0)
    visitor.opens("Files", "Classify files")
    visitor.field("Model").select_option("cabbage")
    for kind, label in enumerate(("no residue", "high residue")):
        exports = [simulator.measure(label, f"leaf{kind}{number}")[-1] for number in range(6 + kind)]
        visitor.drops({export.name: export.read_bytes() for export in exports})
        visitor.sees(f"{len(exports)} spectra from {len(exports)} files")
        visitor.button("Label all").first.click()
        visitor.confirms("Save label", {"True class": label})
    return exports[0].read_bytes()


def train_compare_activate_and_roll_back(visitor, http):
    visitor.opens("Data sets")
    expect(visitor.row("13 spectra in 2 classes")).to_contain_text("cabbage")
    visitor.opens("Models")
    visitor.link("cabbage").click()
    visitor.button("Train a new version").click()
    visitor.confirms("Start training", {"Recipe": "pca-lda"})
    visitor.sees("Made version 2")
    assert "high residue" in visitor.reads("Read the report")
    visitor.link("Compare").click()
    visitor.arrives_at("cabbage: v2 against v1")
    visitor.sees("Answers that change")
    for button, version in (("Activate", 2), ("Roll back to v1", 1)):
        visitor.button(button).click()
        visitor.confirms(button, {"Reason": f"{button}, as a trial"})
        visitor.sees(f"Active: version {version}")
        assert http.get("/models/cabbage").json()["active_version"] == version


def search_and_export(visitor):
    def search(label, text, rows):
        visitor.goes_to("#/", "Overview")
        visitor.opens("History")
        visitor.field(label).fill(text)
        visitor.button("Search").click()
        expect(visitor.link("Clear")).to_be_visible()
        expect(visitor.main.locator("tbody tr")).to_have_count(rows)

    search("To", "2001-01-01", 0)
    search("Lot", "lot 7/a&b", 2)
    expect(visitor.row(MARKUP)).to_have_count(2)
    search("Sample", FORMULA, 1)
    for export in ("Results CSV", "Spectra CSV"):
        [row] = csv.DictReader(io.StringIO(visitor.downloads(export).decode("utf-8-sig")))
        assert row["sample"] == f"'{FORMULA}"


def recompute_an_old_result(visitor, http, original):
    visitor.goes_to("#/history?sample=leaf10", "History")
    visitor.link("leaf10").click()
    visitor.sees("high residue (in cabbage)")
    assert visitor.downloads("Original file") == original
    assert visitor.downloads("Model file") == http.get("/models/cabbage/versions/1").content
    visitor.button("Recompute").click()
    visitor.sees("from the original file with the same model version: the answer is the same")


def read_the_audit_trail(visitor):
    visitor.opens("Audit trail")
    for reason in (
        "The window was cleaned",
        "The label was wrong",
        "Activate, as a",
        "Roll back to v1, as a",
    ):
        expect(visitor.row(reason)).to_contain_text("first")
