import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import specsort
from specsort_drivers.simulators.unit import Unit
from specsort_models.errors import AxisError, LimitError, NeedlessTransferError, TransferError
from specsort_models.model.model import loads
from specsort_models.report import model_report, transfer_report
from specsort_models.runtime.standardisation import Standardisation
from specsort_models.transfer import patterns, pointwise
from tests.quantities.mixtures import X, band, fat_alone, mixtures, write_table
from tests.runtime.samples import PCA_LDA, recipe
from tests.support import DATA, needs_data, run_cli
from tests.transfer.units import bare, moved, parent, second

TRAINING, NEW = mixtures(), mixtures(200, seed=1)
STANDARDS = TRAINING[:10]


def fat_error(model, spectra):
    return np.sqrt(
        np.mean((model.frozen.answer(model.align(spectra)).values[0] - spectra.quantities["fat"]) ** 2)
    )


def assert_works(model, spectra, error=1.3):
    result = model.classify(spectra)
    fat, truth = result.quantities["fat"], spectra.quantities["fat"]
    assert (result.verdict != "unknown").mean() > 0.9
    assert (result.label == spectra.labels).mean() > 0.8
    assert all(label in (None, own) for label, own in zip(result.label, spectra.labels, strict=True))
    assert fat_error(model, spectra) < error * fat_error(parent(), NEW)
    assert ((fat.low <= truth) & (truth <= fat.high))[np.isfinite(fat.value)].mean() > 0.88


def test_ten_pairs_bring_back_labels_and_values():
    assert set(parent().classify(second(NEW)).verdict) == {"unknown"}
    assert_works(moved(), second(NEW, seed=1))
    offset = (STANDARDS.y - second(STANDARDS).y).mean(axis=0)
    assert fat_error(moved(), second(NEW)) < 0.5 * fat_error(parent(), NEW.replace(y=second(NEW).y + offset))


def test_foreign_material_and_bad_scans_are_still_refused():
    laced = second(NEW.replace(y=NEW.y + 0.02 * band(1080, 25)))
    assert set(moved().classify(laced).verdict) == {"unknown"}
    broken = second(NEW).y[:3].copy()
    broken[0], broken[1], broken[2, 7] = 0, 0.4, np.nan
    assert list(moved().classify(broken).verdict) == ["bad_scan"] * 3


def test_the_file_names_its_parent_and_standards_and_answers_alike():
    data = moved().to_bytes()
    again, facts = loads(data), moved().manifest.transfer
    assert facts.parent == hashlib.sha256(parent().to_bytes()).hexdigest()
    assert (facts.standards, facts.paired) == (STANDARDS.samples.tolist(), True)
    assert (facts.before.share_answered, facts.after.share_answered) == (0, 1)
    assert again.classify(second(NEW)).records() == moved().classify(second(NEW)).records()
    assert loads(parent().to_bytes()).transfer(bare(second(STANDARDS)), TRAINING).to_bytes() == data
    assert facts.parent in model_report(again)
    assert again.explain(second(NEW)[0])["misfits"] == []
    for old, new in zip(parent().frozen.quantities, again.frozen.quantities, strict=True):
        assert (new.interval.margins > old.interval.margins).all()


@pytest.mark.parametrize(
    "x", [np.linspace(990, 1810, 97), np.linspace(1050, 1770, 70)], ids=["finer", "shorter"]
)
def test_axes_may_differ(x):
    model = loads(parent().transfer(second(STANDARDS, x), TRAINING).to_bytes())
    new = second(NEW, x, seed=1)
    assert_works(model, new)
    assert_works(model, new.replace(x=1e7 / x, x_unit="cm-1"))
    assert "First instrument" in transfer_report(parent(), model, second(STANDARDS, x), TRAINING)
    with pytest.raises(AxisError, match="covers"):
        model.classify(second(NEW, x[20:]))


def test_too_short_an_axis_is_refused():
    with pytest.raises(AxisError, match="Crop"):
        parent().transfer(second(STANDARDS, X[20:]), TRAINING)


def test_known_samples_serve_without_the_first_instrument():
    unit = Unit(shift=1, gain=1.02, baseline=0.05)
    assert set(parent().classify(second(NEW, unit=unit)).verdict) == {"unknown"}
    model = parent().transfer(second(mixtures(12, seed=2), unit=unit))
    assert_works(model, second(NEW, unit=unit), error=1.6)
    with pytest.raises(TransferError, match=r"a class of the model.*and a value of fat"):
        parent().transfer(bare(second(STANDARDS)))
    with pytest.raises(TransferError, match="need a value of protein"):
        parent().transfer(second(STANDARDS.replace(quantities={"fat": STANDARDS.quantities["fat"]})))


@pytest.mark.parametrize("recipe", ["pca-lda", "cabbage", "one class", "dd-simca"])
def test_every_kind_of_model_moves(recipe):
    training, new = mixtures(80).replace(quantities={}), NEW
    if recipe in ("one class", "dd-simca"):
        training, new = training[::2], new[::2]
    model = specsort.train(training, recipe=None if recipe == "one class" else recipe)
    own, accepted = np.isin(NEW.labels, model.classes), []
    for first in range(0, 40, 10):
        there = model.transfer(second(training[first : first + 10], seed=first), training)
        labels = there.classify(second(NEW, seed=1)).label
        accepted.append((labels == NEW.labels)[own].mean())
        assert not any(labels[~own])
    assert np.mean(accepted) > (model.classify(new).label == new.labels).mean() - 0.1


def test_a_cropped_model_moves_and_needs_only_its_own_range():
    steps = recipe(("Crop", {"start": 1100, "exclude": [[1500, 1550]]}), "SNV", *PCA_LDA)
    model, x = specsort.train(TRAINING.replace(quantities={}), steps), X[X > 1060]
    for original in TRAINING, None:
        there = model.transfer(second(STANDARDS, x), original)
        assert (there.classify(second(NEW, x, seed=1)).label == NEW.labels).mean() > 0.8
        assert not any(there.classify(second(NEW.replace(y=NEW.y + 0.1 * band(1300, 15)), x)).label)


def test_standards_that_are_much_alike_damp_nothing():
    alike = mixtures(20, seed=3, noise=0, fat=np.full(20, 5.0))[::2]
    noise = np.random.default_rng(0).normal(0, 3e-3, (2, *alike.y.shape))
    step = pointwise.filtered(alike.y + noise[0], alike.y + 0.05 + noise[1], np.arange(len(X)))
    peak = band(1200)[None]
    assert np.ptp(step.apply(peak) - step.apply(0 * peak + 1e-9 * X)) == pytest.approx(np.ptp(peak), rel=0.06)


def test_few_standards_hardly_widen_the_limit_for_a_label():
    noisy = second(
        TRAINING[:4].replace(y=TRAINING.y[:4] + np.random.default_rng(0).normal(0, 5e-4, (4, len(X))))
    )
    old, new = parent().frozen.fit, parent().transfer(noisy, TRAINING).frozen.fit
    assert (new.limits - old.limits).max() < 0.3 * (new.far - old.far)


def test_a_moved_model_moves_on():
    third = Unit(shift=-5, gain=0.9)
    model = moved().transfer(second(STANDARDS, unit=third), original=second(STANDARDS))
    assert_works(model, second(NEW, unit=third))


def test_replicates_spellings_and_order_do_not_matter():
    twice = second(STANDARDS)[np.r_[9:-1:-1, 0:10]]
    model = parent().transfer(twice.replace(samples=[f" {name.upper()}" for name in twice.samples]), TRAINING)
    assert len(model.manifest.transfer.standards) == 10
    assert model.frozen.in_use(second(NEW).y) == pytest.approx(moved().frozen.in_use(second(NEW).y), abs=1e-6)
    in_order = parent().transfer(second(STANDARDS).replace(samples=None), STANDARDS)
    assert in_order.manifest.transfer.standards == STANDARDS.samples.tolist()


def test_swapped_and_broken_standards_are_left_out_and_named():
    standards = second(TRAINING[:13])
    y = standards.y.copy()
    y[[0, 1]], y[5] = y[[1, 0]], np.nan
    model = parent().transfer(standards.replace(y=y), TRAINING)
    assert sorted(model.manifest.transfer.left_out) == sorted(standards.samples[[0, 1, 5]])
    assert_works(model, second(NEW))


def test_bad_replicates_change_no_chart_of_the_report():
    def charts(standards, original):
        page = transfer_report(parent(), parent().transfer(standards, original), standards, original)
        return page.partition("<h2>Spectra")[2].partition("<h2>Answers")[0]

    def with_flat(spectra):
        longer = spectra[np.r_[0:10, 0]]
        return longer.replace(y=np.vstack([spectra.y, np.ones(len(X))]))

    assert "<svg" in (clean := charts(second(STANDARDS), STANDARDS))
    assert charts(with_flat(second(STANDARDS)), with_flat(STANDARDS)) == clean


def test_standards_that_cannot_help_are_refused_with_the_cause():
    standards = second(STANDARDS)
    with pytest.raises(TransferError, match=r"at least 3 standards.*there are 2"):
        parent().transfer(standards[[0, 1, 1, 1]], STANDARDS)
    with pytest.raises(TransferError, match="paired by sample id: the new instrument has a, b"):
        parent().transfer(standards.replace(samples=list("abcdefghij")), TRAINING)
    with pytest.raises(TransferError, match="do not help"):
        parent().transfer(standards.replace(y=100 * standards.y), TRAINING)
    for original in TRAINING, None:
        with pytest.raises(TransferError, match="another material"):
            parent().transfer(standards.replace(y=standards.y[:, ::-1] * band(1100)), original)
        with pytest.raises(NeedlessTransferError, match="as it is"):
            parent().transfer(second(mixtures(noise=0)[:10], unit=Unit()), original)
    with pytest.raises(LimitError, match="500"):
        parent().transfer(mixtures(501))


def test_suggested_standards_span_the_samples_and_pass_over_bad_ones():
    y = TRAINING.y.copy()
    y[3] += 0.1 * band(1080, 25)
    names = parent().suggest_standards(TRAINING.replace(y=y), 6)
    chosen = TRAINING[np.isin(TRAINING.samples, names)]
    assert len(chosen) == 6
    assert TRAINING.samples[3] not in names
    assert set(chosen.labels) == {"cow", "goat"}
    assert np.ptp(chosen.quantities["fat"]) > 5


@given(st.integers(1, 9), st.integers(2, 21), st.sampled_from([1, 3, 5]), st.integers(0, 7))
def test_the_kernel_equals_the_formula(count, points, width, rank):
    random = np.random.default_rng([count, points, width, rank])
    y, taps, (offset, centre), sensors, shapes = (
        random.normal(size=(rows, points)) for rows in (count, width, 2, rank, rank)
    )
    wide = np.pad(y, [(0,), (width // 2,)], "edge")
    deviations = offset + sum(taps[tap] * wide[:, tap : tap + points] for tap in range(width))
    step = Standardisation(taps, offset, sensors, shapes, centre, np.array([0, points]))
    assert step.apply(y) == pytest.approx(centre + deviations + deviations @ sensors.T @ shapes)


def test_spectral_space_transformation_equals_chemotools():
    from chemotools.adaptation import SpectralSpaceTransform

    source, target, new = second(STANDARDS).y, STANDARDS.y, second(NEW).y
    centred, residuals = source - source.mean(axis=0), target - source - (target - source).mean(axis=0)
    amounts = (new - source.mean(axis=0)) @ patterns.spectral_space(centred, residuals, None, 3).T
    theirs = SpectralSpaceTransform(3).fit(source, X_source=target).transform(new)
    assert new + (target - source).mean(axis=0) + amounts @ residuals == pytest.approx(theirs)


def test_the_command_suggests_moves_and_reports(tmp_path, capsys):
    training = fat_alone().replace(samples=[f"<b>{n}x</b>" for n in range(60)])
    model, first, new = tmp_path / "a.specsort", tmp_path / "first.csv", tmp_path / "b.specsort"
    specsort.train(training).save(model)
    assert run_cli("transfer", model, write_table(first, training), "--suggest", 8) == 0
    chosen = np.isin(training.samples, capsys.readouterr().out.splitlines())
    standards = write_table(tmp_path / "second.csv", second(training[chosen]))
    for options in ["--original", first], []:
        assert run_cli("transfer", model, standards, "-o", new, *options) == 0
        assert "Moved with 8 standards" in capsys.readouterr().out
        assert specsort.load(new).manifest.transfer.paired == bool(options)
        page = new.with_suffix(".html").read_text(encoding="utf-8")
        assert "&lt;b&gt;" in page
        assert "x</b>" not in page
    kept = new.read_bytes()
    assert run_cli("transfer", model, first, "--original", first, "-o", new) == 1
    assert "nothing was changed" in capsys.readouterr().err
    assert run_cli("transfer", model, standards, "-o", model) == 2
    assert new.read_bytes() == kept


@needs_data
def test_corn_moves_from_m5_to_mp5():
    every = specsort.read(DATA / "challenges/corn.csv", quantities=["oil"], label_from="instrument")
    m5, mp5 = (every[every.labels == name].replace(labels=None) for name in ("m5", "mp5"))
    oil = specsort.train(m5[::2]).transfer(mp5[::8], m5).classify(mp5[1::2]).quantities["oil"]
    assert np.isfinite(oil.value).mean() >= 0.9
    # A PLS grid trained on mp5 itself reaches 0.107.
    assert np.sqrt(np.nanmean((oil.value - mp5.quantities["oil"][1::2]) ** 2)) < 0.107


@needs_data
def test_one_standard_in_a_neighbouring_class_refuses_no_transfer():
    every = specsort.read(DATA / "challenges/corn.csv", quantities=["oil"], label_from="instrument")
    rows, oil = np.random.default_rng(1).permutation(80)[:53], every.quantities["oil"]
    thirds = np.digitize(oil, np.quantile(oil[:80], [1 / 3, 2 / 3]))
    classed = every.replace(labels=np.array(["low", "middle", "high"])[thirds], quantities={})
    mp6, m5 = (classed[every.labels == name][rows] for name in ("mp6", "m5"))
    after = specsort.train(mp6).transfer(m5[:10], mp6[:10]).manifest.transfer.after
    assert (after.share_answered, after.share_agreeing) == (1, 0.5)


@needs_data
@pytest.mark.filterwarnings("ignore::specsort.OutlierWarning")
def test_ten_roots_open_a_later_cassava_season():
    every = specsort.read(DATA / "challenges/cassava.csv", quantities=["tbc", "year"])
    years, every = every.quantities["year"], every.replace(quantities={"tbc": every.quantities["tbc"]})
    model, later = specsort.train(every[years <= 2011], recipe="pls"), every[years == 2013]
    rest = later[np.arange(len(later)) % 8 > 0]
    assert (model.classify(rest).verdict == "unknown").mean() > 0.5
    assert (model.transfer(later[::8]).classify(rest).verdict == "unknown").mean() < 0.1
