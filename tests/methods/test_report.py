import re
from html.parser import HTMLParser

import numpy as np
import pytest

from specsort_models.charts import Chart, Style
from specsort_models.diagnostics import diagnose
from specsort_models.evaluation import evaluate
from specsort_models.recipes import Recipe
from specsort_models.report import evaluation_report, model_report, training_report
from specsort_models.training import fit
from tests.serving import fruit

HOSTILE = "\"'><img src=x onerror=alert(1)></title></style>{{ 7*7 }}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)
        assert not re.search(r"\b(nan|inf)\b", html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def report(spectra, recipe):
    training = fit(spectra, recipe)
    return training_report(training, diagnose(training))


def test_the_training_report_has_every_part(cabbage):
    text = Page(training_report(cabbage, diagnose(cabbage))).text
    parts = "As measured: absorbance", "After preprocessing", "Score plot", "Confusion matrix", "Memberships"
    for part in (*parts, "76% to 100%", "Class left out", "also needs a fit", "Wavenumber (cm⁻¹)"):
        assert part in text
    assert "Simulated" not in text


def test_the_bands_that_matter_are_the_planted_ones(cabbage):
    listed = re.search(r"Strongest first: (.*) cm", model_report(cabbage.model))[1].split(", ")
    assert sorted(map(float, listed[:3])) == pytest.approx([1100, 1350, 1600], abs=15)


def test_users_text_stays_text_and_nothing_is_loaded():
    spectra = fruit(4)
    spectra = spectra.replace(
        labels=[label + HOSTILE for label in spectra.labels],
        samples=[sample + HOSTILE for sample in spectra.samples],
        simulated=True,
    )
    spectra.y[1] = spectra.y[0]
    steps = [{"method": "PCA", "n_components": 3}, {"method": "NearestMean"}]
    page = Page(report(spectra, Recipe(name=HOSTILE, description=HOSTILE, steps=steps)))
    assert not page.tags & {"img", "script", "link", "a", "iframe"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert f"apple{HOSTILE}" in page.text
    assert "Simulated" in page.text


def test_two_classes_with_an_excluded_range_and_selected_bands():
    spectra = fruit(8)[:16]
    spectra.y[:, 40] = np.nan
    steps = [{"method": "Crop", "exclude": [[1180, 1230]]}, {"method": "SPA"}, {"method": "PLSDA"}]
    assert "The recipe selected the bands at" in Page(report(spectra, Recipe(steps=steps))).text


@pytest.mark.parametrize(("unit", "descends"), [("cm-1", True), ("nm", False)])
def test_only_wavenumbers_descend(unit, descends):
    axis = Chart.spectral(np.linspace(900, 1800, 50), unit, np.ones(1), "").x
    assert [label for _, label in sorted(axis.ticks())] == [str(x) for x in range(900, 1801, 100)][
        :: 1 - 2 * descends
    ]


def test_a_long_line_is_thinned_but_keeps_its_spike():
    x, y = np.arange(50_000.0), np.eye(1, 50_000, 31_337)[0]
    chart = Chart.spectral(x, "nm", y, "")
    chart.line(x, y, Style.of(0))
    assert len(chart.paths[0][2]) < 20_000
    assert f",{chart.y.place(1):.1f} " in chart.paths[0][2]


def test_evaluation_counts_match_classifying_by_hand(fruit_model):
    test = fruit(10, seed=1)
    test.labels[:2], test.labels[2] = "plum", "APPLE"
    test.y[29] = 1.0
    found = evaluate(fruit_model, test.replace(x=1e7 / test.x, x_unit="nm"))
    assert found.figures.confusion == [[8, 0, 0], [0, 10, 0], [2, 0, 9]]
    assert found.figures.accuracy == pytest.approx(27 / 30)
    text = Page(evaluation_report(found)).text
    assert "labelled plum, but like apple" in text
    assert "not in the matrix: plum-1-29" in text
    assert "not an independent test" not in text


def test_evaluation_warns_of_training_data_and_of_drift(fruit_model):
    assert "not an independent test" in evaluate(fruit_model, fruit()).warnings[0]
    rounded = fruit().replace(y=np.vectorize(lambda value: float(f"{value:.6g}"))(fruit().y))
    assert "not an independent test" in evaluate(fruit_model, rounded).warnings[0]
    test = fruit(seed=1)
    drifted = evaluate(fruit_model, test.replace(y=test.y + 0.05 * np.sin(test.x / 7)))
    assert "100% of the spectra were rejected as unknown" in " ".join(drifted.warnings)


def test_classes_that_the_model_lacks_are_reported_apart(fruit_model):
    test = fruit(6, seed=1)
    found = evaluate(fruit_model, test.replace(labels=[*test.labels[:12], *["damson"] * 6]))
    assert found.figures.spectra == 12
    assert list(found.untrained["damson"].labelled_as) == ["plum"]
    assert "not tested" in Page(evaluation_report(found)).text
    assert "None of the labels is a class" in evaluate(fruit_model, test.replace(labels="fig")).warnings[0]


def test_a_model_of_one_class_claims_no_accuracy():
    apples, later = (each[each.labels == "apple"] for each in (fruit(), fruit(seed=1)))
    text = Page(evaluation_report(evaluate(fit(apples, "auto").model, later))).text
    assert "got a label" in text and "right class" not in text and "Recall" not in text


def test_a_test_set_of_bad_scans_still_gets_a_report(fruit_model):
    test = fruit(2, seed=1)
    assert "0.0%" in Page(evaluation_report(evaluate(fruit_model, test.replace(y=test.y * np.nan)))).text
