import numpy as np
import pytest
from PIL import Image

from specsort_drivers.specim.label_images import read_label_image

RED, GREEN, BLACK, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 0], [255, 255, 255]


@pytest.mark.parametrize(
    ("palette", "options", "expected"),
    [
        (RED + GREEN + BLACK, {}, {"#ff0000": 0, "#00ff00": 1}),
        (RED + WHITE + GREEN, {"transparency": 1}, {"#ff0000": 0, "#00ff00": 2}),
        (BLACK + RED + GREEN, {}, {"1": 1, "2": 2}),
        (WHITE + RED + GREEN, {}, {"1": 1, "2": 2}),
    ],
)
def test_the_background_is_unlabelled_wherever_a_palette_has_it(tmp_path, palette, options, expected):
    picture = Image.fromarray(np.arange(3, dtype=np.uint8)[None])
    picture.putpalette(palette)
    picture.save(path := tmp_path / "a_labels.png", **options)
    masks = read_label_image(path, 1, 3)
    assert {name: np.flatnonzero(mask).item() for name, mask in masks.items()} == expected


@pytest.mark.parametrize(
    ("palette", "belt", "name"),
    [(WHITE + BLACK, 0, "1"), (RED, 0, "1"), (WHITE + BLACK, 1, "#ffffff"), (RED + BLACK, 1, "#ff0000")],
    ids=["an inverted mask", "a short palette", "white on black", "red on black"],
)
def test_an_object_is_not_taken_for_the_background(tmp_path, palette, belt, name):
    inside = np.pad(np.ones((8, 8), bool), 1)
    picture = Image.fromarray(np.where(inside, 1 - belt, belt).astype(np.uint8))
    picture.putpalette(palette)
    picture.save(path := tmp_path / "a_labels.png")
    masks = read_label_image(path, 10, 10)
    assert list(masks) == [name]
    np.testing.assert_array_equal(masks[name], inside)
