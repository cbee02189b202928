"""A capture's page, on real captures."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from specsort_drivers.specim import Cube
from tests.serving import all_results, wait_for
from tests.specim.cubes import SPECIM, write_cube
from tests.specim.test_capture_folder import arrive, completed, watching
from tests.specim.test_capture_maps import without_model
from tests.support import needs_data

MOSAIC = SPECIM / "fx17_textiles/mosaic.raw"
# The first and last line of two swatches of each fabric. A third of cotton is kept for the test.
SWATCHES = {"cotton": [(0, 23), (120, 146)], "nylon": [(71, 94), (198, 223)]}
THIRD_COTTON = (250, 275)


def draw(visitor, capture, corner, opposite, label):
    box, mouse = visitor.main.get_by_role("application").bounding_box(), visitor.page.mouse

    def move(column, line):
        across, along = (column + 0.5) / capture["samples"], (line + 0.5) / capture["lines"]
        mouse.move(box["x"] + across * box["width"], box["y"] + along * box["height"])

    move(*corner)
    mouse.down()
    move(*opposite)
    mouse.up()
    visitor.page.keyboard.type(label)


def opens(visitor, capture):
    visitor.goes_to(f"#/captures/{capture['id']}", capture["name"])
    expect(visitor.main.locator(".viewer:not([aria-busy])")).to_be_visible()


@needs_data
def test_from_an_empty_service_to_a_classified_real_capture(visitor, tmp_path, database_url):
    with without_model(tmp_path, database_url) as api:
        http, page, cube = api.http, visitor.page, Cube.open(MOSAIC)
        for suffix in (".raw", ".hdr"):
            shutil.copyfile(MOSAIC.with_suffix(suffix), tmp_path / f"in/mosaic{suffix}")
        [mosaic] = completed(http, 1)
        write_cube(tmp_path / "in/lot.raw", cube.read(*THIRD_COTTON), wavelengths=cube.info.wavelengths)
        completed(http, 2)
        visitor.sign_in(api.url)
        visitor.opens("Camera")
        visitor.sees("No model yet")
        visitor.link("mosaic").click()
        visitor.arrives_at("mosaic")
        visitor.field("From each region, keep").select_option("20")
        for label, swatches in SWATCHES.items():
            for first, last in swatches:
                for left in (0, 8, 16):
                    draw(visitor, mosaic, (left, first + 2), (left + 7, last - 2), label)
        visitor.button("Save regions").click()
        visitor.sees("Added 240 labelled spectra to m.")
        assert all_results(http) == []
        visitor.button("Train a model").click()
        visitor.confirms("Start training", {"Recipe": "pixels"})
        visitor.sees("Made version 1")
        assert http.get("/models/m").json()["active_version"] == 1

        wait_for(lambda: len(all_results(http)) == 2)
        completed(http, 2)
        visitor.opens("Camera")
        visitor.link("lot").click()
        visitor.sees("1 object, stored in History")
        visitor.link("cotton").click()
        expect(visitor.answer).to_have_text("cotton")

        opens(visitor, mosaic)
        shown = visitor.main.get_by_role("img", name="class map").evaluate("picture => picture.src")
        codes = np.asarray(Image.open(io.BytesIO(page.request.get(shown).body())))
        # Five fabrics that touch are one object, which is none of them.
        assert [result["label"] for result in all_results(http)] == [None, "cotton"]
        assert codes.shape == (380, 25)
        assert (codes[slice(*THIRD_COTTON)] == 1).mean() > 0.5 > (codes[24:49] == 1).mean()


def test_regions_outlast_back_and_can_be_changed_redrawn_and_removed(visitor, tmp_path):
    with watching(tmp_path) as http:
        arrive(tmp_path, "tray", 48)
        [capture], page = completed(http, 1), visitor.page
        names = visitor.main.locator(".region-number")
        visitor.sign_in(str(http.base_url).removesuffix("/api/v1/"))
        opens(visitor, capture)
        expect(names).to_have_count(8)
        visitor.field("Show").select_option(label="Picture and regions")
        place = visitor.main.locator(".viewer").bounding_box()
        for index in range(12):
            draw(visitor, capture, (8 * index, 20), (8 * index + 5, 30), "a")
        assert visitor.main.locator(".viewer").bounding_box() == place
        visitor.link("Camera").click()
        visitor.arrives_at("Camera")
        page.go_back()
        expect(names).to_have_count(12)
        visitor.button("Save regions").dblclick()
        visitor.sees("Added 12 labelled spectra")
        page.reload()
        expect(visitor.button("Change region 12")).to_be_attached()

        visitor.button("Change region 2").click()
        visitor.confirms("Save class", {"Class": "b"})
        visitor.button("Remove region 3").click()
        visitor.confirms("Remove")
        page.evaluate("scrollTo(0, 0)")
        draw(visitor, capture, (1, 21), (5, 31), "c")
        with visitor.waiting_for("**/regions"):
            visitor.button("Save regions").click()
            page.evaluate("scrollTo(0, 0)")
            draw(visitor, capture, (40, 2), (50, 8), "cot")
        visitor.sees("in place of 1 region")
        page.keyboard.type("ton")
        expect(names).to_have_text(["1 b", *(f"{n} a" for n in range(2, 11)), "11 c", "12 cotton"])
        classes = http.get("/datasets/m").json()["classes"]
        assert {each["label"]: each["spectra"] for each in classes} == {"a": 9, "b": 1, "c": 1}


@needs_data
def test_real_captures_of_any_shape_are_shown_whole_and_zoom(visitor, tmp_path):
    with without_model(tmp_path) as api:
        for name in ("fx10_ice", "vnir_core"):
            shutil.copytree(SPECIM / name, tmp_path / "in" / name)
        cube = Cube.open(MOSAIC)
        long = np.tile(cube.read()[:, ::16], (8, 1, 1))
        write_cube(tmp_path / "in/long.raw", long, wavelengths=cube.info.wavelengths[::16])
        visitor.sign_in(api.url)
        sheet, frame = visitor.main.locator(".capture"), visitor.main.locator(".viewer")
        found = sorted(completed(api.http, 3), key=lambda capture: capture["lines"])
        for capture in found:
            opens(visitor, capture)
            for side in ("width", "height"):
                assert 240 <= sheet.bounding_box()[side] <= frame.bounding_box()[side]
        for _ in range(3):
            visitor.button("Zoom in").click()
        assert sheet.bounding_box()["height"] == pytest.approx(8 * frame.bounding_box()["height"], abs=8)
        # The whole picture has every second line; the part in sight has them all.
        detail = visitor.main.locator("img.detail")
        expect(detail).to_be_visible()
        assert detail.evaluate("picture => picture.naturalHeight") == pytest.approx(len(long) / 8, abs=15)
