"""Replicates that nobody recorded."""

import numpy as np
import pytest

import specsort
from specsort_drivers.formats import read_files
from specsort_models.assessment.replicates import find_replicates
from specsort_models.comparison import compare
from tests.support import DATA, needs_data


def same_groups(one, other):
    return ((one[:, None] == one) == (other[:, None] == other)).all()


def real(name):
    return specsort.read(DATA / f"labelled/{name}.csv")


def as_files(spectra, names):
    for name, label, y in zip(names, spectra.labels, spectra.y, strict=True):
        yield f"{label}/{name}.csv", "\n".join(f"{a},{b}" for a, b in zip(spectra.x, y, strict=True)).encode()


def noise(names, labels="a"):
    y = np.random.default_rng(0).normal(size=(len(names), 30))
    return specsort.Spectra(np.arange(30), y, samples=names, labels=labels)


@pytest.mark.parametrize(
    "form", ["w-{}_{}", "w{}-{}", "w {} ({})", "w{}.{}", "LOT{}_000{}", "w_{}_r{}", "w{}_20270104_12000{}"]
)
def test_names_show_replicates(form):
    found = find_replicates(noise([form.format(n // 3, n % 3 + 1) for n in range(18)]))
    assert same_groups(found.groups, np.arange(18) // 3)
    assert "names, 18 spectra are replicates of 6 samples" in found.note


@pytest.mark.parametrize(
    "names",
    [
        [f"pork_{n}" for n in range(18)],
        [f"LOT_{n:04}" for n in range(18)],
        [f"{year}-{n}" for year in (2026, 2027) for n in range(15)],
        [f"w-{n // 6}_{n // 3}" for n in range(18)],  # recorded replicates are taken as recorded
    ],
)
def test_numbered_samples_are_not_joined(names):
    found = find_replicates(noise(names))
    assert found.note is None
    assert same_groups(found.groups, np.array(names))


def test_a_guess_stays_within_a_class():
    labels = ["a", "b"] * 8
    groups = find_replicates(noise([f"s{n // 4}_{n % 4}" for n in range(16)], labels)).groups
    assert len(set(groups)) == len(set(zip(groups, labels, strict=True))) == 8


def test_a_number_in_a_files_name_stays_in_its_id():
    spectra = noise(["a", "b"]).replace(x=np.linspace(1000, 1800, 30))
    assert read_files(as_files(spectra, ["LOT_0001", "LOT_2027"])).samples.tolist() == [
        "LOT_0001",
        "LOT_2027",
    ]


@needs_data
def test_wine_in_numbered_files_is_validated_as_with_its_ids():
    wine = real("wine")
    names = [f"{sample}_{row % 3 + 1}" for row, sample in enumerate(wine.samples)]
    files = read_files(as_files(wine, names))
    model = specsort.train(files, "pca-lda")
    assert model.manifest.validation == specsort.train(wine, "pca-lda").manifest.validation
    assert "111 spectra are replicates of 37 samples" in model.manifest.notes[0]
    assert [sample.id for sample in model.provenance.samples] == names
    assert not model.manifest.no_better_than_chance
    assert compare(files, ["pca-lda"])[0].accuracy == model.manifest.validation.accuracy


@needs_data
@pytest.mark.parametrize("shuffled", [False, True])
def test_random_labels_report_chance_without_any_ids(shuffled):
    wine, random = real("wine"), np.random.default_rng(0)
    bare = wine.replace(samples=None, labels=np.repeat(random.permutation(37) % 2, 3))
    facts = specsort.train(bare[random.permutation(111)] if shuffled else bare).manifest
    assert facts.no_better_than_chance
    assert facts.validation.accuracy < 0.68


@needs_data
@pytest.mark.parametrize("name", ["wine", "meat", "olive_oil", "coffee_grade", "coffee", "mango", "sorghum"])
def test_real_sets_without_ids_get_their_true_groups(name):
    spectra = real(name)
    assert same_groups(find_replicates(spectra.replace(samples=None)).groups, spectra.samples)


@needs_data
def test_runs_are_found_in_files_that_sort_as_1_10_11():
    meat = real("meat")
    names = np.array([f"scan{row + 1}" for row in range(len(meat))])
    order = np.argsort(names)
    files = read_files(as_files(meat[order], names[order]))
    assert same_groups(find_replicates(files).groups, meat.samples[order])


@needs_data
def test_one_relabelled_scan_leaves_the_other_runs():
    meat = real("meat")
    labels, others = meat.labels.copy(), np.arange(len(meat)) != 1
    labels[1] = labels[-1]
    groups = find_replicates(meat.replace(samples=None, labels=labels)).groups
    assert same_groups(groups[others], meat.samples[others])


def test_only_spectra_that_agree_at_every_point_are_copies():
    y = np.ones((3, 100))
    y[1, 1] = 2
    assert find_replicates(specsort.Spectra(np.arange(100), y)).groups.tolist() == [0, 1, 0]
