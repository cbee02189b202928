"""From an empty service and a folder of files to a classified file, without a terminal."""

import shutil

from playwright.sync_api import expect

from tests.dashboard.visitor import MARKUP
from tests.datasets.test_material import table
from tests.serving import fruit, running
from tests.support import DATA, needs_data

# Cary 630 files as MicroLab wrote them.
VENDOR_FILES = {
    "Blank": [
        "a2r/Blanco Celulosa_0000.a2r",
        "a2r/Celulosa 2_0001.a2r",
        "spc-microlab/Celulosa 2_0001.spc",
        "asp/Control L_0000.asp",
        "asp/Control O_0000.asp",
    ],
    "MOF": ["a2r/mof230_2021-04-28T16-39-43.a2r", "a2r/mof90_2021-04-28T16-45-02.a2r", "asp/MOF1_0000.asp"],
}


def drag(visitor, *paths):
    """Drop real files or folders, as from a file manager."""
    session = visitor.page.context.new_cdp_session(visitor.page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 200, "data": data})


@needs_data
def test_from_a_folder_of_vendor_files_to_a_classified_file(visitor, tmp_path, database_url):
    folder = tmp_path / "Äpfel 2027"
    for label, files in VENDOR_FILES.items():
        (folder / label).mkdir(parents=True)
        for file in files:
            shutil.copy(DATA / "ftir" / file, folder / label)
    with running(tmp_path / "data", database_url=database_url, job_workers=1) as api:
        visitor.sign_in(api.url)
        drag(visitor, folder)
        visitor.sees("7 new spectra. Nothing is stored yet.")
        visitor.sees("Not used, as second exports")
        assert api.http.get("/datasets").json() == {"datasets": []}
        visitor.button("Save to data set").click()
        visitor.arrives_at("Äpfel 2027")
        expect(visitor.main.get_by_role("img", name="Score plot").locator("canvas")).to_be_visible()
        visitor.button("Train a model").click()
        visitor.confirms("Start training")
        visitor.sees("Made version 1")
        visitor.link("Äpfel 2027").click()
        visitor.sees("Active: version 1")
        assert api.http.get("/history").json()["results"] == []
        visitor.opens("Files", "Classify files")
        drag(visitor, DATA / "ftir/a2r/mof90_2021-04-28T16-55-48.a2r")
        expect(visitor.row("mof90")).to_contain_text("nearest: MOF")  # two samples earn no label


def test_a_table_is_previewed_corrected_and_trained_on(visitor, tmp_path):
    spectra = fruit(10)
    kinds = ["pear", *spectra.labels[1:]]
    content = table(spectra, Probe=[MARKUP, *spectra.samples[1:]], Sorte=kinds, Farm=["north", "south"] * 15)
    with running(tmp_path, job_workers=1) as api:
        visitor.sign_in(api.url)
        visitor.opens("Data sets")
        visitor.drops({"Obst.csv": content})
        visitor.sees("not clear which are the classes")
        visitor.field("Label from").select_option("Sorte")
        visitor.opens("Models")
        visitor.page.go_back()
        visitor.sees("30 new spectra")
        visitor.button("Save to data set").dblclick()
        visitor.arrives_at("Obst")

        visitor.field("Select pear-0-10").check()
        visitor.button("Exclude").click()
        visitor.confirms("Exclude", {"Reason": "Bruised"})
        expect(visitor.row("pear-0-10")).to_contain_text("Bruised")
        for sample in ("apple-0-1", "apple-0-2"):
            visitor.field(f"Select {sample}").check()
        visitor.button("Regroup").click()
        visitor.confirms("Regroup", {"Sample id": "crate"})
        visitor.sees("apple: 8 samples")

        visitor.button("Train a model").click()
        visitor.confirms("Start training", {"Recipe": "pca-lda"})
        with visitor.page.context.expect_page() as opened:
            visitor.link("Read the report").click()
        report = opened.value
        report.get_by_role("link", name=MARKUP).first.click()
        expect(report.get_by_role("heading", name=f"Sample {MARKUP}")).to_be_visible()
        address = report.evaluate("location.hash")
        report.close()
        visitor.goes_to(address, "Obst")
        visitor.sees("Flagged by Obst v1")
        visitor.field("Select spectrum 1").check()
        visitor.button("Relabel").first.click()
        visitor.confirms("Relabel", {"True class": "Apple"})
        visitor.sees("apple: 9 samples")

        api.http.post("/models/Obst/classify", json={"y": fruit(seed=1).y[-1].tolist(), "sample": "lot 7"})
        visitor.link("Add stored spectra").click()
        visitor.field("Select lot 7").check()
        visitor.button("Add selected").click()
        visitor.confirms("Save label", {"True class": "plum"})
        visitor.link("Back to the data set").click()
        visitor.sees("plum: 11 samples")
        visitor.drops({"again.csv": table(spectra[-3:])})
        visitor.arrives_at("Add files to Obst")
        visitor.sees("0 new spectra, 3 in the data set already")
        with visitor.waiting_for("**/files"):
            visitor.button("Save to data set").click()
            visitor.drops({"a.csv": table(spectra[:2]), "b.csv": table(spectra[2:4])})
            visitor.sees("Preview of 2 files")
        visitor.sees("Saved: 0 new spectra")
        visitor.sees("Preview of 2 files")
        visitor.goes_to("#/datasets?name=Nuts", "Add files to Nuts")
        expect(visitor.button("Discard")).to_have_count(0)
        visitor.goes_to("#/datasets/Obst", "Obst")
        visitor.button("Archive").click()
        visitor.confirms("Archive")
        expect(visitor.button("Restore")).to_be_visible()
