"""What a model records of its making, and what `evaluate` makes of that."""

import csv
import hashlib
import io
import json
import zipfile
from datetime import UTC, datetime
from importlib import metadata

import numpy as np
import pytest

import specsort
from specsort.cli import main
from specsort_models.diagnostics import diagnose
from specsort_models.errors import DataError
from specsort_models.evaluation import evaluate
from specsort_models.model import loads
from specsort_models.model.provenance import Exclusion, Origin, Source
from specsort_models.report import model_report, training_report
from specsort_models.training import fit

X = np.linspace(1000, 1800, 40)


def meats(seed=0, prefix="m"):
    """Twelve samples of each class, scanned twice."""
    random, peaks = np.random.default_rng(seed), np.repeat([1250, 1550], 24)
    y = 1 + np.exp(-(((X - peaks[:, None]) / 90) ** 2)) + random.normal(0, 0.01, (48, len(X)))
    samples, labels = [f"{prefix}{row // 2}" for row in range(48)], np.repeat(["beef", "pork"], 24)
    return specsort.Spectra(X, y, x_unit="cm-1", samples=samples, labels=labels)


def run(capfd, *arguments):
    with pytest.raises(SystemExit) as end:
        main(list(map(str, arguments)))
    return end.value.code or 0, "".join(capfd.readouterr())


@pytest.fixture(scope="module")
def model():
    return loads(specsort.train(meats(), "pca-lda").to_bytes())


def test_the_command_records_who_what_and_why_not(tmp_path, capfd):
    table, file = tmp_path / "meat.csv", tmp_path / "m.specsort"
    meats().to_frame().to_csv(table, index=False)
    train = "train", table, "-o", file, "--recipe", "pca-lda"
    assert "no sample 'x'" in run(capfd, *train, "--exclude", "x=typo")[1]
    assert run(capfd, *train, "--exclude", "m3")[0] == 2
    assert run(capfd, *train, "--by", "qc", "--exclude", "M3=<b>thawed")[0] == 0
    model, digest = specsort.load(file), hashlib.sha256(table.read_bytes()).hexdigest()
    facts, made = model.manifest, model.provenance
    assert (facts.trained_by, facts.specsort_version, facts.spectra) == (
        "qc",
        metadata.version("specsort"),
        46,
    )
    assert (datetime.now(UTC) - datetime.fromisoformat(facts.trained_at)).total_seconds() < 600
    assert made.sources == [Source("meat.csv", digest)]
    assert made.exclusions == [Exclusion("m3", "beef", "<b>thawed", 2)]
    assert [(s.id, s.spectra) for s in made.samples] == [(f"m{n}", 2) for n in range(24) if n != 3]
    for report in (file.with_suffix(".html").read_text(), model_report(model)):
        assert all(text in report for text in (digest, "by qc", "&lt;b&gt;thawed", "<th>m23</th>"))
    assert json.loads(run(capfd, "evaluate", file, table, "--json")[1])["overlap"] == 46


def test_the_file_holds_no_training_spectrum(model):
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as archive:
        probes = np.load(archive.open("probes/spectra.npy"))
    assert np.abs(probes[:, None] - meats().y).max(axis=2).min() > 0.01


@pytest.mark.parametrize("row", [1, 20, 46])
def test_one_rounded_and_renamed_training_spectrum_is_found(model, row):
    fresh = meats(1, "new")
    assert evaluate(model, fresh).warnings == []
    fresh.y[row] = [float(f"{value:.6g}") for value in meats().y[row]]
    found = evaluate(model, fresh)
    assert found.overlap == 1
    assert f"not an independent test: new{row // 2}." in found.warnings[0]


def test_further_scans_of_training_samples_are_named(model):
    found = evaluate(model, meats(1))
    assert found.overlap == 0
    assert "id and class of a training sample: m0, m1" in found.warnings[0]


def test_outliers_and_doubts_link_to_their_rows_after_an_exclusion():
    spectra = meats()
    spectra.y[30, 5] += 20
    spectra.labels[10:12], spectra.y[0] = "pork", np.nan
    earlier = Exclusion("m99", "pork", "spilt")
    training = fit(spectra, "pca-lda", exclude={"m0": "empty"}, origin=Origin(exclusions=[earlier]))
    report = training_report(training, diagnose(training), link=lambda row: f"/set?row={row}")
    assert '<a href="/set?row=30" target="_top">m15</a>' in report
    assert '<a href="/set?row=10" target="_top">m5</a>' in report
    assert [each.sample for each in training.model.provenance.exclusions][:2] == ["m99", "m0"]
    assert "spectrum 31" in training.model.provenance.exclusions[-1].reason


@pytest.mark.parametrize("exclude", [["m1"], {"m1": " "}, {"": "why"}])
def test_an_exclusion_needs_a_name_and_a_reason(exclude):
    with pytest.raises(DataError, match="exclude"):
        specsort.train(meats(), exclude=exclude)


def test_labels_that_differ_in_case_are_one_class():
    spectra = meats()
    spectra.labels[-4:] = "Pork"
    model = specsort.train(spectra, "pca-lda")
    assert model.classes == ["beef", "pork"]
    assert model.manifest.notes[0] == "The label 'Pork' was taken as 'pork'."


def test_classify_writes_csv_and_judges_a_claim(model, tmp_path, capfd):
    table, file, out = tmp_path / "lots.csv", tmp_path / "m.specsort", tmp_path / "out.csv"
    lots = meats(2, "=lot")[22:26]
    lots.to_frame().to_csv(table, index=False)
    model.save(file)
    for _ in range(2):
        code, shown = run(capfd, "classify", file, table, "--claimed", "PORK", "--csv", out)
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert (code, shown.count("does_not_conform")) == (3, 1)
    assert [(row["sample"], row["conformance"]) for row in rows[1:3]] == [
        ("'=lot11", "does_not_conform"),
        ("'=lot12", "conforms"),
    ]
    assert float(rows[0]["membership.beef"]) == model.classify(lots).membership[0, 0]
    assert specsort.check_claim(model, lots, "pork")["=lot12"].verdict == "conforms"
    assert "no class 'veal'" in run(capfd, "classify", file, table, "--claimed", "veal")[1]
    assert run(capfd, "classify", file, table, "--csv", table)[0] == 2


def test_only_the_command_line_speaks_of_flags(tmp_path, capfd):
    frame, table = meats().to_frame().rename(columns={"label": "the meat"}), tmp_path / "meat.csv"
    frame.insert(0, "farm", ["north", "north", "south", "south"] * 12)
    frame.to_csv(table, index=False)
    with pytest.raises(DataError, match=r"^“label from”: there is no column"):
        specsort.read(table, label_from="kind")
    assert "or --label-from 'the meat'" in run(capfd, "train", table, "-o", tmp_path / "m.specsort")[1]
