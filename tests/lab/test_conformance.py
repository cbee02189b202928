"""Replicates weighed together."""

import itertools

import numpy as np
import pytest

import specsort
from specsort.lab.conformance import combine, combine_check, passes_check
from specsort_models.model import analyse
from specsort_models.results import as_columns
from tests.lab.bench import open_lab
from tests.serving import fruit


def answer(fit, verdict=None, nearest="a"):
    verdict = verdict or ("classified" if fit >= 0.2 else "ambiguous")
    return {
        "verdict": verdict,
        "label": nearest if verdict == "classified" else None,
        "nearest": nearest,
        "reason": "",
        **({"doubt": "edge" if fit < 0.2 else "unsure"} if verdict == "ambiguous" else {}),
        "membership": {"a": 0.9, "b": 0.1},
        "conformity": {"a": fit, "b": 0.5},
        "min_conformity": {"a": 0.2, "b": 0.2},
    }


OTHER, UNKNOWN, BAD = answer(0.0, "classified", "b"), answer(0.0, "unknown"), answer(0.0, "bad_scan")


def test_an_answer_says_its_doubt_without_words(fruit_model):
    answers = analyse(fresh := fruit(per_class=200, seed=5), fruit_model)
    assert [each["verdict"] == "ambiguous" for each in answers] == ["doubt" in each for each in answers]
    edges = [each for each in answers if each.get("doubt") == "edge"]
    assert edges and all(a["conformity"][a["nearest"]] < a["min_conformity"][a["nearest"]] for a in edges)
    assert len({tuple(as_columns(each, ["apple"])) for each in answers}) == 1
    clear = fresh[[each["label"] for each in answers].index("apple")]
    assert analyse(clear, fruit_model, [{"apple": 0.5, "pear": 0.5}])[0]["doubt"] == "pixels"


@pytest.mark.parametrize(
    ("replicates", "verdict"),
    [
        ([answer(0.6), answer(0.5), answer(0.1)], "conforms"),
        ([answer(0.6), answer(0.5), BAD], "conforms"),
        ([answer(0.6), BAD, BAD], "inconclusive"),
        ([answer(0.21), answer(0.22), answer(0.02)], "inconclusive"),
        ([answer(0.9), answer(0.1), answer(0.1)], "inconclusive"),
        ([answer(0.9), answer(0.9), OTHER], "inconclusive"),
        ([answer(0.9), answer(0.9), UNKNOWN], "inconclusive"),
        ([answer(0.3), UNKNOWN, UNKNOWN], "inconclusive"),
        ([answer(0.1), OTHER, UNKNOWN], "does_not_conform"),
        ([answer(0.02), answer(0.001), answer(0.002)], "does_not_conform"),
        ([answer(0.1), answer(0.05), answer(0.15)], "inconclusive"),
    ],
)
def test_the_rules(replicates, verdict):
    assert combine(replicates, "a")[0] == verdict


def test_results_without_a_test_of_fit_must_all_agree():
    kept = ("verdict", "label", "reason", "nearest", "membership")  # as release 0.1 stored them
    old = [{name: answer(fit)[name] for name in kept} for fit in (0.6, 0.5, 0.1)]
    assert combine(old, "a")[0] == "inconclusive" and combine(old[:2], "a")[0] == "conforms"
    assert [passes_check(each, "a") for each in old] == [True, True, False]


def test_more_replicates_give_more_decisions():
    fits = np.random.default_rng(0).random((1500, 7))
    shares = [
        np.mean([combine(list(map(answer, row[:n])), "a")[0] == "conforms" for row in fits])
        for n in (1, 3, 7)
    ]
    assert shares == sorted(shares) and shares[-1] > 0.95


def test_a_mixed_object_is_not_outweighed():
    mixed = answer(0.5, "ambiguous") | {"doubt": "pixels"}
    assert combine([answer(0.5), answer(0.5, "ambiguous")], "a")[0] == "conforms"
    assert combine([answer(0.5), mixed], "a")[0] == "inconclusive"
    del mixed["doubt"]
    assert combine([answer(0.5), mixed], "a")[0] == "inconclusive"


def test_a_check_may_lie_at_the_edge_but_not_outside():
    checks = [answer(0.5), answer(0.05), answer(0.001), answer(0.5, "ambiguous"), OTHER, UNKNOWN]
    assert [passes_check(each, "a") for each in checks] == [True, True, False, False, False, False]
    for replicates in itertools.product(checks, repeat=3):
        conforms = combine_check(replicates, "a")[0] == "conforms"
        assert conforms == all(each in checks[:2] for each in replicates)


def test_one_class_serves_samples_and_checks(tmp_path):
    with open_lab(tmp_path, specsort.train(fruit(30)[:30])) as lab:
        assert lab.check("apple")["verdict"] == "conforms"
        assert lab.measure("apple", "apple")["verdict"] == "conforms"
        substitute = lab.measure("pear", "pear", sample="S-2")
        assert substitute["verdict"] == "does_not_conform" and substitute["spread"]["confidence"] is None
        assert lab.http.get(f"/samples/{substitute['id']}/report").is_success
        assert lab.get(f"/results/{substitute['replicates'][0]['id']}/recomputation")["same"]
        assert lab.http.get("/models/fruit/versions/1/report").is_success
