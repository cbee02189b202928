"""The camera's kernels against the point path, which gets the reflectance that NumPy works out."""

import functools

import numpy as np
import pytest

import specsort
from specsort_models.camera import FlatField
from specsort_models.errors import AxisError, DataError
from specsort_models.recipes import parse_recipe
from specsort_models.units import convert_y
from tests.specim.cubes import belt_model, small_belt

BELT = small_belt(stones=4)
NM = BELT.wavelengths
DARKS, WHITES = BELT.frames(0, 25, "dark"), BELT.frames(0, 25, "white")
DARK, WHITE = DARKS.mean(axis=0), WHITES.mean(axis=0)
FRAMES, TRUTH = BELT.frames(0, 96), BELT.truth(0, 96)
# The middle of a fruit without glare.
LINE, SAMPLE = next((int(i.line), int(i.column)) for i in BELT.row(0) if i.label != "stone" and not i.glossy)
SMOOTHED_FIRST = """
[[steps]]
method = "Crop"
start = 480
end = 930
[[steps]]
method = "SavitzkyGolay"
window = 7
[[steps]]
method = "SNV"
[[steps]]
method = "PLSDA"
"""


def reflectance(frames):
    return ((frames - DARK) / (WHITE - DARK)).swapaxes(1, 2)


def pixel_spectra(frames):
    return specsort.Spectra(NM, reflectance(frames).reshape(-1, len(NM)), x_unit="nm", y_unit="reflectance")


@functools.cache
def pixel_model(recipe="pca-lda", unit="reflectance", step=1, belt=False):
    other = small_belt(stones=0)
    frames, truth = other.frames(96, 96), other.truth(96, 96).ravel()
    usable = (frames.max(axis=1).ravel() < 4095) & (belt | (truth > 0))
    rng = np.random.default_rng(0)
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(usable & (truth == c)), 60, False) for c in np.unique(truth[usable])]
    )
    # The same seed gives the same sensor.
    spectra = pixel_spectra(frames)[rows].replace(
        labels=np.array(["Background", *other.classes])[truth[rows]]
    )
    y = convert_y(spectra.y, "reflectance", unit)
    if step != 1:
        x = np.linspace(420, 990, 40)
        spectra = spectra.replace(
            x=1e7 / x, y=[np.interp(x, NM, row) for row in y], x_unit="cm-1", y_unit=unit
        )
    else:
        spectra = spectra.replace(y=y, y_unit=unit)
    return specsort.train(spectra, parse_recipe(recipe) if "\n" in recipe else recipe)


@pytest.mark.parametrize(
    "training",
    [
        ("pca-lda",),
        ("cabbage",),
        ("chrysanthemum",),
        ("fruit",),
        ("milk",),
        ("auto",),
        ("pixels",),
        ("fkhkcn",),
        (SMOOTHED_FIRST,),
        ("pca-lda", "percent reflectance"),
        ("pca-lda", "log(1/R)", 2),
    ],
    ids=lambda training: " ".join(map(str, training))[:30].strip(),
)
def test_any_model_answers_as_it_does_for_points(training):
    model = pixel_model(*training)
    expected, clear = (
        model.classify(pixel_spectra(FRAMES)),
        ((FRAMES < 4095) & (FRAMES != DARK)).all(axis=1).ravel(),
    )
    exact = model.for_camera(NM, DARK, WHITE, dtype=np.float64).classify(FRAMES)
    assert np.array_equal(exact.verdict.ravel()[clear], expected.verdict[clear])
    assert np.array_equal(exact.nearest.ravel()[clear], expected.nearest[clear])
    for name in ("membership", "confidence", "gate_score", "typicality", "noise"):
        if (values := getattr(expected, name)) is not None:
            ours = getattr(exact, name).reshape(values.shape)
            np.testing.assert_allclose(ours[clear], values[clear], rtol=1e-6, atol=1e-9)
    quick = model.for_camera(NM, DARK, WHITE).classify(FRAMES)
    assert (quick.label == exact.label).mean() >= 0.999
    assert (quick.verdict == "classified").sum() > 500


def test_fruit_gets_its_class_a_stone_none_and_the_belt_is_background():
    result = pixel_model().for_camera(NM, DARKS, WHITES, threshold=0.1).classify(FRAMES)
    names = np.array(result.legend)[result.codes]
    assert np.array_equal(names == "background", TRUTH == 0)
    assert set(names[TRUTH == 5]) <= {"unknown", "saturated"}
    for number, name in enumerate(BELT.classes, 1):
        assert (result.nearest[number == TRUTH] == name).mean() > 0.95
        # These classes lie close, so each refuses a fifth of its own pixels, and more of an unusual fruit.
        assert (result.label[number == TRUTH] == name).mean() > 0.5


def test_a_background_class_hides_the_belt_but_not_what_is_foreign():
    result = pixel_model(belt=True).for_camera(NM, DARK, WHITE).classify(FRAMES)
    assert result.legend[:2] == ("background", "1:1500")
    assert (result.codes[TRUTH == 0] == 0).mean() > 0.9
    assert (result.codes[(TRUTH > 0) & (TRUTH < 5)] > 0).all()


def test_a_model_of_region_means_only_colours_pixels():
    fruit = (TRUTH > 0) & (TRUTH < 5) & (FRAMES.max(axis=1) < 4095)
    coloured, gated = (
        belt_model().for_camera(NM, DARK, WHITE, regions=r).classify(FRAMES) for r in (None, False)
    )
    assert (np.array(gated.legend)[gated.codes[fruit]] == "unknown").mean() > 0.5
    assert np.array_equal(np.array(coloured.legend)[coloured.codes[fruit]], coloured.nearest[fruit])


def judge_one(frames=FRAMES, dark=DARK, white=WHITE):
    result = pixel_model().for_camera(NM, dark, white, threshold=0.1).classify(frames[LINE])
    return result.legend[result.codes[0, SAMPLE]], result


def changed(array, bands, value):
    copy = array.copy()
    copy[..., bands, SAMPLE] = value
    return copy


@pytest.mark.parametrize(
    ("flag", "change"),
    [
        ("saturated", {"frames": changed(FRAMES, 30, 4095)}),
        ("dead", {"white": changed(WHITE, slice(None), 275)}),
        ("dead", {"white": changed(WHITE, slice(20, 24), 4095)}),
        ("dead", {"frames": changed(FRAMES.astype("f4"), 3, np.nan)}),
    ],
)
def test_a_saturated_or_dead_pixel_is_flagged_and_has_no_class(flag, change):
    name, result = judge_one(**change)
    assert (name, result.verdict[0, SAMPLE], result.nearest[0, SAMPLE]) == (flag, "bad_scan", None)
    assert np.isnan(result.membership[0, SAMPLE]).all()
    assert np.array_equal(np.delete(result.codes, SAMPLE), np.delete(judge_one()[1].codes, SAMPLE))


@pytest.mark.parametrize("stuck_at", [274, 4095])
def test_one_stuck_cell_is_mended(stuck_at):
    stuck = {
        name: changed(a, 37, stuck_at) for name, a in {"frames": FRAMES, "dark": DARK, "white": WHITE}.items()
    }
    values, saturated = FlatField(stuck["dark"], stuck["white"]).apply(stuck["frames"][LINE])
    assert values[0, 37, SAMPLE] == pytest.approx(values[0, [36, 38], SAMPLE].mean())
    assert not saturated[0, SAMPLE]
    assert judge_one(**stuck)[1].nearest[0, SAMPLE] == judge_one()[1].nearest[0, SAMPLE] is not None


def test_fluorescence_needs_only_the_dark():
    spectra = pixel_spectra(FRAMES).replace(
        y=(FRAMES - DARK).swapaxes(1, 2).reshape(-1, 56), y_unit="intensity"
    )
    rows = np.flatnonzero(np.isin(TRUTH.ravel(), [1, 4]) & (FRAMES.max(axis=1).ravel() < 4095))[::8]
    model = specsort.train(spectra[rows].replace(labels=TRUTH.ravel()[rows]), "pca-lda")
    for white in (None, WHITE):
        result = model.for_camera(NM, DARK, white).classify(FRAMES)
        assert np.array_equal(result.nearest.ravel()[rows], model.classify(spectra[rows]).nearest)


@pytest.mark.parametrize("width", [1, 15, 41])
def test_a_pixels_answer_depends_on_nothing_else(width):
    whole = pixel_model().for_camera(NM, DARK, WHITE).classify(FRAMES)
    columns = slice(10, 10 + width)
    narrow = pixel_model().for_camera(NM[::-1], DARK[::-1, columns], WHITE[::-1, columns])
    part = narrow.classify(FRAMES[10:13, ::-1, columns].astype(np.int64))
    np.testing.assert_allclose(part.membership, whole.membership[10:13, columns], atol=2e-3)
    assert narrow.classify(FRAMES[:0, :, columns]).membership.shape == (0, width, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m.for_camera(NM, DARK, WHITE.T), DataError, r"shape of the white is \(96, 56\)"),
        (
            lambda m: m.for_camera(NM, DARK.T, WHITE.T),
            AxisError,
            "56 wavelengths, but the references have 96",
        ),
        (lambda m: m.for_camera(NM + 500, DARK, WHITE), AxisError, "but the model needs"),
        (lambda m: m.for_camera(NM, WHITE, DARK), DataError, "No pixel can be calibrated"),
        (lambda m: m.for_camera(NM, DARK, WHITE, background="belt"), DataError, "not one of the classes"),
        (lambda m: m.for_camera(NM, DARK, WHITE).classify(FRAMES.swapaxes(1, 2)), DataError, "The order is"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(pixel_model())
