import csv
import io
import re

import pytest
from playwright.sync_api import expect

import specsort
from specsort.store import models
from tests.dashboard.test_datasets import drag
from tests.service.test_drops import APPLE, PEAR, PLUM, zipped
from tests.serving import AXIS, fruit, running

NAME = "Äpfel 2027"


@pytest.fixture
def served(tmp_path, fruit_model, visitor):
    with running(tmp_path / "data") as api:
        api.http.put(f"/models/{NAME}", content=fruit_model.to_bytes())
        visitor.sign_in(api.url)
        yield api
        visitor.page.close()


def test_files_keeps_every_drops_answers_and_refusals(visitor, served, tmp_path):
    (tmp_path / "monday" / "late").mkdir(parents=True)
    (tmp_path / "monday" / "late" / "jar.csv").write_bytes(APPLE)
    (tmp_path / "monday" / "notes.txt").write_text("Buy milk.")
    visitor.opens("Files", "Classify files")
    drag(visitor, tmp_path / "monday")
    visitor.sees("1 spectrum from 1 file")
    visitor.field("Name pattern (optional)").fill("{sample}")
    visitor.drops({"more.zip": zipped({"box.csv": PEAR, "tin.csv": PLUM})})
    visitor.sees("2 spectra from 2 files")
    visitor.link("jar").click()
    visitor.arrives_at("jar")
    for come_back, pattern in ((visitor.page.go_back, "{sample}"), (visitor.page.reload, "")):
        come_back()
        expect(visitor.field("Name pattern (optional)")).to_have_value(pattern)
        expect(visitor.row("monday/late/jar.csv")).to_contain_text("apple")
        expect(visitor.row("more.zip/tin.csv")).to_contain_text("plum")
        expect(visitor.main.locator(".notice")).to_contain_text("monday/notes.txt")
    visitor.button("Clear this list").click()
    expect(visitor.row("csv")).to_have_count(0)

    served.http.post(f"/models/{NAME}/classify", json={"x": (AXIS + 5).tolist(), "y": fruit(1).y[0].tolist()})
    visitor.opens("History")
    expect(visitor.row("more.zip/box.csv")).to_contain_text(f"{NAME} v1")
    visitor.link("Spectra CSV").click()
    with visitor.page.expect_download() as download:
        visitor.confirms("Download")
    assert sorted(specsort.read(download.value.path()).samples) == ["box", "jar", "tin"]


def test_without_an_active_model_files_leads_to_a_data_set(visitor, tmp_path, fruit_model):
    with running(tmp_path) as api:
        visitor.sign_in(api.url)
        visitor.opens("Files", "Classify files")
        expect(visitor.link("Start a data set")).to_have_attribute("href", "#/datasets")
        manifest = fruit_model.manifest.model_dump(mode="json")
        models.add_version(api.service.database, NAME, fruit_model.to_bytes(), manifest, "a", activate=False)
        visitor.opens("Samples")
        visitor.opens("Files", "Classify files")
        visitor.link("See the models").click()
        visitor.link(NAME).click()
        visitor.sees("No version is active")
        visitor.button("Activate").click()
        visitor.confirms("Activate", {"Reason": "A trial"})
        visitor.sees("Active: version 1")
        visitor.page.close()


def test_a_version_of_one_class_is_compared_activated_and_rolled_back(visitor, served):
    spectra = fruit(30)
    served.http.put(f"/models/{NAME}", content=specsort.train(spectra[spectra.labels == "apple"]).to_bytes())
    visitor.goes_to(f"#/models/{NAME}/2", f"{NAME}: v2 against v1")
    visitor.sees("Version 2 drops 2 classes of version 1: pear, plum.")
    visitor.button("Activate").click()
    visitor.page.get_by_label("Reason").fill("  ")
    visitor.page.get_by_role("dialog").get_by_role("button", name="Activate").click()
    visitor.sees("Give a reason.")
    visitor.confirms("Activate", {"Reason": "=only apples"})
    visitor.sees("With one class there is no accuracy")
    visitor.main.get_by_text("30 samples", exact=True).click()
    expect(visitor.row("apple-0-29")).to_be_visible()

    visitor.opens("Files", "Classify files")
    visitor.drops({"jar.csv": APPLE, "box.csv": PEAR})
    expect(visitor.row("box.csv")).to_contain_text("Unknown")
    expect(visitor.row("box.csv")).not_to_contain_text(re.compile("apple|%"))
    expect(visitor.row("jar.csv")).to_contain_text("fit: ")

    visitor.goes_to(f"#/models/{NAME}", NAME)
    visitor.button("Roll back to v1").click()
    visitor.confirms("Roll back to v1", {"Reason": "Pears again"})
    visitor.sees("Active: version 1")
    visitor.link("Audit trail").click()
    rows = csv.DictReader(io.StringIO(visitor.downloads("Audit trail CSV").decode("utf-8-sig")))
    assert [row["reason"] for row in rows] == ["Pears again", "'=only apples", "", ""]
