"""Crafted model files and recipes.

With NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own, a kernel that reads out of bounds fails these.
"""

import io
import json
import pickle
import pkgutil
import struct
from contextlib import suppress
from importlib.resources import files

import numpy as np
import pytest

from specsort_models import catalogue
from specsort_models.errors import DataError, ModelFileError, RecipeError
from specsort_models.model import loads
from specsort_models.model.class_profiles import ClassProfiles
from specsort_models.model.probes import Probes
from specsort_models.recipes import Recipe, parse_recipe
from specsort_models.runtime import heads
from specsort_models.runtime.conformity import Conformity
from specsort_models.runtime.frozen import Axis
from specsort_models.runtime.gate import Gate
from specsort_models.runtime.heads import head_of_kind
from specsort_models.runtime.outputs import Decision
from specsort_models.runtime.part import _layout
from specsort_models.runtime.projection import Projection
from specsort_models.spectra import Spectra
from specsort_models.training import train
from tests.robustness.effort import EFFORT
from tests.robustness.mutation import assert_refused_under_a_cap, mutants, unzipped, zipped
from tests.serving import fruit

PARTS = {
    "axis": Axis,
    "outputs/0/decision": Decision,
    "outputs/0/conformity": Conformity,
    "gate": Gate,
    "projection": Projection,
    "class_profiles": ClassProfiles,
    "probes": Probes,
}


@pytest.fixture(scope="module")
def members(fruit_model):
    return unzipped(fruit_model.to_bytes())


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def crafted(manifest, kind, random):
    """Arrays of any small sizes that agree; and half of the time, one array that does not."""
    sizes = {
        name: int(random.choice([1, 2, 3, 13]))
        for name in ("components", "rows", "units", "inputs", "members")
    }
    sizes |= {"classes": random.integers(2, 6), "points": random.choice([2, 3, 9, 37]), "ends": 2, "plane": 2}
    sizes |= {name: random.integers(3) for name in ("slopes", "filters", "transforms")}
    sizes |= {"axis": sizes["points"] + random.integers(3), "plot_inputs": sizes["classes"] + 1}
    needed = {"linear": sizes["classes"], "ensemble": sizes["classes"] + sizes["members"] * sizes["inputs"]}
    sizes["features"] = needed.get(kind, random.choice([1, 2, 7]))
    sizes |= {"rank": random.choice([sizes["features"], 1, 9]), "width": random.choice([1, 3, 9])}
    sizes |= {"bins": random.integers(2, sizes["points"] + 1), "terms": 3}
    sizes |= {
        "edges": sizes["bins"] + 1,
        "directions": sizes["bins"] - 1,
        "span": random.integers(sizes["bins"]),
    }
    arrays = {}
    for folder, part in (PARTS | {"outputs/0/head": head_of_kind(kind)}).items():
        for name, (dtype, axes) in _layout(part).items():
            shape = [sizes.get(axis.rstrip("?"), 2) for axis in axes]
            arrays[f"{folder}/{name}"] = random.uniform(0.1, 1.9, shape).astype(dtype)
    arrays |= {
        "axis/x": 500.0 + 10 * np.arange(sizes["axis"]),
        "axis/kept": np.sort(random.choice(sizes["axis"], sizes["points"], replace=False)),
        "outputs/0/conformity/edges": np.sort(
            random.choice(sizes["points"] + 1, sizes["edges"], replace=False)
        ),
        "outputs/0/conformity/knots": np.array([0.0, 1.0]),
        "outputs/0/conformity/normalised": np.array(random.random() < 0.5),
        "projection/targets": random.integers(sizes["features"], size=sizes["rows"]),
        "projection/divisors": random.integers(3 + sizes["filters"] + sizes["slopes"], size=sizes["rows"]),
        "projection/widths": random.integers(sizes["width"], size=sizes["filters"]) | 1,
        "outputs/0/head/radial": np.array(random.random() < 0.5),
        "outputs/0/head/rule": np.array(random.integers(8)),
        "outputs/0/head/m": np.array(2.0),
    }
    if random.random() < 0.5:
        name = random.choice([name for name in arrays if random.random() < 0.5 or arrays[name].dtype == int])
        arrays[name] = spoilt(arrays[name], random)
    classes = [f"c{at}" for at in range(sizes["classes"])]
    figures = manifest["validation"] | {"confusion": [[0] * len(classes)] * len(classes)}
    units = {"x_unit": "nm", "y_unit": random.choice(["absorbance", "reflectance", "intensity"])}
    outputs = [{"kind": "classes", "head": kind, "features": int(sizes["features"]), "test_of_fit": True}]
    manifest = manifest | units | {"outputs": outputs, "classes": classes, "validation": figures}
    manifest["trained_at"] = None  # so that it needs no provenance
    return zipped(
        {f"{name}.npy": npy(a) for name, a in arrays.items()} | {"manifest.json": json.dumps(manifest)}, 0
    )


def spoilt(array, random):
    if array.ndim and random.random() < 0.5:
        shape = list(array.shape)
        shape[random.integers(array.ndim)] = random.choice([0, 1, 2, 40])
        return np.resize(array, shape)
    others = [-1, 0, 2, 5, 40, 2**62] if array.dtype == int else [0, -1, 1e300, 1e-300, np.nan]
    return np.where(random.random(array.shape) < 0.6, random.choice(others), array).astype(array.dtype)


def use(model, random):
    y = random.uniform(0.1, 1, (random.choice([1, 5, 200]), len(model.x)))
    assert len(model.classify(y).records()) == len(y)
    model.classify(Spectra(np.linspace(495, model.x[-1] + 5, 11), random.random(11)))
    model.explain(y[0])
    model.importance()
    bands = model.x if random.random() < 0.5 else np.linspace(495, model.x[-1] + 5, 11)
    dark = np.full((len(bands), random.choice([1, 19])), 100.0)
    frames = random.integers(200, 3000, (2, *dark.shape), np.uint16)
    assert model.for_camera(bands, dark, dark + 3000).classify(frames).codes.shape == (2, dark.shape[1])


@pytest.mark.parametrize("kind", [module.name for module in pkgutil.iter_modules(heads.__path__)])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # values of 1e300 overflow
def test_a_crafted_model_is_refused_or_stays_in_bounds(members, kind, monkeypatch):
    monkeypatch.setattr(Probes, "verify", lambda *_: None)  # whoever crafts a model can work out its answers
    random, used = np.random.default_rng(0), 0
    for _ in range(25 * EFFORT):
        with suppress(DataError):
            use(loads(crafted(json.loads(members["manifest.json"]), kind, random)), random)
            used += 1
    assert used >= 2 * EFFORT


def test_a_mutated_model_file_is_refused_or_works(members):
    whole = zipped(members)
    inside = [
        zipped(members | {name: data}, 0) for name in list(members)[:4] for data in mutants(members[name], 15)
    ]
    directory = whole.index(b"PK\x01\x02")
    for data in (*inside, *(whole[:directory] + end for end in mutants(whole[directory:], 60))):
        with suppress(DataError):
            assert len(loads(data).classify(fruit(1).y).records()) == 3


def test_a_model_file_cannot_run_code(members, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    manifest = json.loads(members["manifest.json"])
    changes = [{"gate/centre.npy": content} for content in (npy(np.array([Trap()])), pickle.dumps(Trap()))]
    changes += [
        {"manifest.json": json.dumps(manifest | {"outputs": [manifest["outputs"][0] | {"head": head}]})}
        for head in ("os", "..head", "__init__")
    ]
    for change in changes:
        with pytest.raises(ModelFileError):
            loads(zipped(members | change))
    assert not (tmp_path / "sprung").exists()


def test_a_model_that_claims_gigabytes_is_refused(members, tmp_path):
    def stating(size, content):
        data = bytearray(zipped(members | {"axis/x.npy": content}))
        struct.pack_into("<I", data, data.rindex(b"axis/x.npy") - 22, size)
        return bytes(data)

    claim = members["axis/x.npy"].replace(b"(120,), }         ", b"(120000000000,), }")
    files = {
        "shape": lambda: zipped(members | {"axis/x.npy": claim}),
        "stated": lambda: stating(4_000_000_000, b""),
        "understated": lambda: stating(1000, bytes(20_000_000)),
        "nested": lambda: zipped(members | {"manifest.json": b"[" * 1_000_000}),
    }
    assert_refused_under_a_cap("specsort_models.model.model:load", tmp_path, files)


def test_a_mutated_recipe_is_read_or_refused():
    for data in mutants((files("specsort_models.recipes") / "cabbage.toml").read_bytes(), 300):
        with suppress(RecipeError):
            assert parse_recipe(data.decode(errors="replace")).model_dump_json()


@pytest.mark.timeout(240 * EFFORT)
def test_a_recipe_with_an_absurd_parameter_trains_or_is_refused():
    spectra, random = fruit(4), np.random.default_rng(0)
    cases = [
        (method, name, value)
        for method in catalogue.METHODS
        for name in catalogue.estimator(method)().get_params()
        for value in (-1, 0, 10**30, 1e300, float("nan"), "x", [], [[1]], {"a": 1})
    ]
    for at in random.permutation(len(cases))[: 8 * EFFORT]:
        method, name, value = cases[at]
        steps = [{"method": method, name: value}]
        if hasattr(catalogue.estimator(method), "predict"):
            steps.insert(0, {"method": "PCA", "n_components": 2})
        else:
            steps += [{"method": "PCA", "n_components": 2}, {"method": "NearestMean"}]
        with suppress(DataError):
            assert len(train(spectra, Recipe(steps=steps)).classes) == 3
