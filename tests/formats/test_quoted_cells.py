import csv

import numpy as np
import pandas as pd
import pytest

from specsort_drivers.formats import ReadOptions, read_bytes


@pytest.mark.parametrize("mark", [".", ","])
def test_a_separator_inside_quotation_marks_shifts_no_value(mark):
    y = np.random.default_rng(0).uniform(0.1, 0.9, (40, 30)).round(5)
    table = pd.DataFrame(
        [[str(value).replace(".", mark) for value in row] for row in y], columns=range(900, 930)
    )
    table.insert(0, "label", ["pork, dried", "beef,1,2"] * 20)
    [spectra] = read_bytes(table.to_csv(index=False, quoting=csv.QUOTE_ALL).encode(), "a.csv", ReadOptions())
    assert np.array_equal(spectra.y, y) and list(spectra.labels) == list(table["label"])
