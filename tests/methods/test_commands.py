"""`compare`, `cluster` and `evaluate`, and the report of `train`."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import specsort
from specsort_models import FCM, GKIPCM
from specsort_models.clustering.batch import cluster, cluster_with_model
from specsort_models.comparison import compare
from specsort_models.errors import DataError
from specsort_models.recipes import Recipe
from tests.serving import fruit
from tests.support import DATA, needs_data, run_cli


def table(path, spectra):
    rows = zip(spectra.samples, spectra.labels, spectra.y.tolist(), strict=True)
    lines = [["sample", "label", *spectra.x.tolist()], *([sample, label, *y] for sample, label, y in rows)]
    path.write_text("\n".join(",".join(map(str, line)) for line in lines))
    return path


@pytest.fixture
def files(tmp_path, cabbage):
    cabbage.model.save(tmp_path / "fruit.specsort")
    return tmp_path / "fruit.specsort", table(tmp_path / "batch.csv", fruit(6, seed=1))


def printed(capsys, *arguments):
    assert run_cli(*arguments) == 0
    return capsys.readouterr().out


def test_batch_mode_is_fcm_and_then_the_method_on_the_batch_itself(cabbage):
    batch, trained = fruit(6, seed=1), cabbage.pipeline.features(cabbage.data.y)
    features, means = cabbage.pipeline.features(batch.y), trained.reshape(3, 12, -1).mean(axis=1)
    first = FCM(init=means).fit(features)
    expected = GKIPCM(init=first.cluster_centers_).fit(features)
    found = cluster_with_model(cabbage.model, batch)
    assert (found.fcm_iterations, found.iterations, found.agreement) == (first.n_iter_, expected.n_iter_, 1)
    assert_allclose([result["membership"] for result in found.results], expected.membership_, atol=1e-7)
    assert_allclose([result["typicality"] for result in found.results], expected.typicality_, atol=1e-7)


def test_batch_mode_warns_of_a_missing_class_and_leaves_out_bad_scans(cabbage):
    batch = fruit(6, seed=1)[:12]
    batch.y[0] = np.nan
    found = cluster_with_model(cabbage.model, batch, method="fcm")
    assert found.results[0]["cluster"] is None
    assert "NaN" in found.results[0]["reason"]
    assert "may lack one of the classes" in " ".join(found.warnings)


def test_labels_spelt_unlike_the_classes_are_matched_with_the_clusters(cabbage):
    batch = fruit(6, seed=1)
    renamed = batch.replace(labels=[f"fresh {label}" for label in batch.labels])
    assert cluster_with_model(cabbage.model, renamed).agreement == 1


def test_batch_refusals(cabbage, fruit_model):
    for model, batch, changes, message in [
        (cabbage.model, fruit(1), {}, "need more than 3"),
        (cabbage.model, fruit(), {"method": "LSSVM"}, "does not cluster"),
        (cabbage.model, fruit(), {"method": "KHM", "m": 3}, r"\(KHM\) has a parameter 'm'"),
        (cabbage.model, fruit(), {"m": 1.0}, "m must be"),
        (fruit_model, fruit(), {}, "ends in clustering"),
    ]:
        with pytest.raises(DataError, match=message):
            cluster_with_model(model, batch, **changes)


@needs_data
@pytest.mark.parametrize(("method", "agreement"), [("FCM", 0.8333), ("FKHKCN", 0.8333)])
def test_the_whole_meat_set_as_in_the_fkhkcn_paper(method, agreement):
    steps = [{"method": "SavitzkyGolay"}, {"method": "PCA", "n_components": 15}, {"method": method}]
    found = cluster(specsort.read(DATA / "labelled/meat.csv"), 3, Recipe(steps=steps))
    assert found.agreement == pytest.approx(agreement, abs=1e-4)


def test_cluster_command(files, capsys):
    named = json.loads(printed(capsys, "cluster", *files, "--method", "NDCM", "--m", 2.5, "--json"))
    assert [result["name"] for result in named["results"]] == fruit(6).labels.tolist()
    assert named["method"] == "NDCM"
    assert "noise" in named["results"][0]
    text = printed(capsys, "cluster", files[1], "--clusters", 3, "--method", "FCM")
    assert "FCM converged in" in text
    assert "100.0% of the spectra are in the cluster of their label" in text
    assert run_cli("cluster", files[1]) == 2


def test_compare_ranks_on_the_folds_that_training_uses():
    spectra = fruit()
    weak = Recipe(name="weak", steps=[{"method": "PCA", "n_components": 1}, {"method": "NearestMean"}])
    broken = Recipe(name="broken", steps=[{"method": "FCM", "m": 0}])
    best, second, last = compare(spectra, [broken, weak, "pca-lda"], seed=4)
    assert (best.recipe, best.behind_best, second.recipe, second.behind_best) == (
        "pca-lda",
        False,
        "weak",
        True,
    )
    expected = specsort.train(spectra, weak, seed=4).manifest.validation
    assert second.balanced_accuracy == pytest.approx(expected.balanced_accuracy)
    assert second.share_classified == pytest.approx(expected.share_classified)
    assert "m must be" in last.error


@pytest.mark.filterwarnings("ignore::specsort_models.errors.OutlierWarning")
def test_compare_leaves_out_the_outliers_that_training_does():
    spectra = fruit()
    spectra.y[0, 2] += 50
    weak = [{"method": "PCA", "n_components": 1}, {"method": "NearestMean"}]
    crop = {"method": "Crop", "start": spectra.x[5]}
    recipes = {"whole": Recipe(name="whole", steps=weak), "cut": Recipe(name="cut", steps=[crop, *weak])}
    for entry in compare(spectra, list(recipes.values())):
        trained = specsort.train(spectra, recipes[entry.recipe]).manifest
        assert len(trained.outliers) == (entry.recipe == "whole")
        assert entry.accuracy == pytest.approx(trained.validation.accuracy)


def test_compare_command_sweeps(files, capsys):
    sweeps = "--sweep", "method=FCM,GK", "--sweep", "m=1.5", "--sweep", "PCA.n_components=2..3"
    entries = json.loads(printed(capsys, "compare", files[1], "--recipe", "cabbage", *sweeps, "--json"))
    assert {tuple(entry["values"].values()) for entry in entries} == {
        (method, 1.5, k) for method in ("FCM", "GK") for k in (2, 3)
    }
    assert all(entry["iterations"] for entry in entries)
    text = printed(capsys, "compare", files[1], "--sweep", "m=2")
    assert re.search(r"chrysanthemum +2 +100.0%", text)
    assert "pca-lda" not in text


def test_a_swept_method_skips_the_parameters_of_its_rivals():
    entries = compare(fruit(4), ["cabbage"], {"m": [1.5, 2], "method": ["fcm", "KHM"]})
    assert sorted(tuple(entry.values.values()) for entry in entries) == [("FCM", 1.5), ("FCM", 2), ("KHM",)]
    assert not any(entry.error for entry in entries)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [("m", "must look like"), ("q=1", "has a parameter 'q'"), ("m=1..9999", "combinations")],
)
def test_compare_refuses_a_bad_sweep(files, capsys, sweep, message):
    assert run_cli("compare", files[1], "--recipe", "cabbage", "--sweep", sweep) != 0
    assert message in capsys.readouterr().err


def test_evaluate_command(files, capsys):
    assert "Tested on 18 spectra" in printed(capsys, "evaluate", *files)
    assert "Test report" in files[0].with_name("fruit.batch.html").read_text("utf-8")
    assert json.loads(printed(capsys, "evaluate", *files, "--json"))["confusion"] == (6 * np.eye(3)).tolist()
    assert run_cli("evaluate", *files, "--report", files[1]) == 2


def test_train_warns_and_writes_its_report(tmp_path, capsys):
    data = table(tmp_path / "few.csv", fruit(4))
    text = printed(capsys, "train", data, "--recipe", "pca-lda", "-o", tmp_path / "few.specsort")
    assert "Warning: Classes with fewer than 5" in text
    assert "Classes with fewer than 5" in (tmp_path / "few.html").read_text("utf-8")
