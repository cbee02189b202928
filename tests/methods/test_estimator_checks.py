import subprocess
import sys

import pytest
from sklearn.utils.estimator_checks import check_estimator

import specsort_models
from specsort_models.catalogue import METHODS

NAMES = [
    name
    for name, module in METHODS.items()
    if module.split(".")[1] in ("bands", "fuzzy", "classifiers", "regressors")
]
# The checks fit some hundred times each.
QUICK = {
    "LSSVM": {"gamma": 10},
    "BPANN": {"max_iter": 150},
    "PSOBPANN": {"max_iter": 20},
    "EELM": {"n_machines": 3},
}


@pytest.mark.parametrize("name", NAMES)
def test_scikit_learn_checks(name):
    check_estimator(getattr(specsort_models, name)(**QUICK.get(name, {})), on_skip=None)


def test_serving_any_method_loads_no_training_library():
    code = (
        "import sys, specsort_models.runtime.heads.fuzzy, specsort_models.runtime.heads.hidden;"
        "assert not {'sklearn', 'scipy.linalg'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
