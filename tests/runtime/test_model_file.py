import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsort_models.errors import ModelFileError
from specsort_models.model import archive, load, loads
from specsort_models.training import train
from tests.runtime.samples import PCA_LDA, recipe, synthetic

OUTPUT = {"kind": "classes", "head": "linear", "features": 3, "test_of_fit": True}
FRESH = synthetic(6, 1, seed=1)


@pytest.fixture(scope="module")
def data():
    return train(synthetic(), recipe(("Crop", {"start": 1050}), "SavitzkyGolay", "SNV", *PCA_LDA)).to_bytes()


def entries(data):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewritten(data, changes, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        for name, content in (entries(data) | changes).items():
            if content is not None:
                file.writestr(name, content)
    return buffer.getvalue()


def with_array(data, name, change):
    buffer = io.BytesIO()
    np.save(buffer, change(np.load(io.BytesIO(entries(data)[name]))))
    return rewritten(data, {name: buffer.getvalue()})


def test_a_saved_model_answers_alike(model, tmp_path):
    model.save(tmp_path / "a.specsort")
    loaded = load(tmp_path / "a.specsort")
    assert loaded.classify(FRESH).records() == model.classify(FRESH).records()
    assert loaded.explain(FRESH[0]) == model.explain(FRESH[0])
    assert (loaded.manifest, loaded.to_bytes()) == (model.manifest, model.to_bytes())
    assert [path.name for path in tmp_path.iterdir()] == ["a.specsort"]


def test_serving_imports_no_training_library(model, tmp_path):
    model.save(tmp_path / "a.specsort")
    script = (
        "import sys; from specsort_models.model import load; model = load(sys.argv[1]);"
        "model.explain(model.x); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.specsort"], check=True)


def test_files_that_are_no_model_say_so(data, tmp_path):
    cases = {
        "is empty": b"",
        "not a specsort model": b"sample,label\n",
        "cut off": data[:-100],
        "lacks manifest.json": rewritten(data, {"manifest.json": None}),
        "lacks gate/centre.npy": rewritten(data, {"gate/centre.npy": None}),
        "manifest.json cannot be read": rewritten(data, {"manifest.json": b"[" * 100_000}),
        "unsupported compression": rewritten(data, {}, zipfile.ZIP_BZIP2),
    }
    for message, content in cases.items():
        with pytest.raises(ModelFileError, match=message):
            loads(content)
    with pytest.raises(ModelFileError, match="No such file"):
        load(tmp_path / "absent")
    (tmp_path / "meat.csv").write_text("sample,label\n")
    with pytest.raises(ModelFileError, match=r"meat\.csv: This is not a specsort model"):
        load(tmp_path / "meat.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"outputs": [OUTPUT | {"head": "..model"}]}, "lacks"),
        ({"outputs": [OUTPUT | {"kind": "taste"}]}, "reports 'taste'.*Upgrade"),
        ({"outputs": [OUTPUT | {"features": 4}]}, "inconsistent"),
        ({"outputs": []}, "invalid outputs"),
        ({"classes": ["a", "b"]}, "inconsistent"),
        ({"classes": ["a", "a", "b"]}, "one name"),
        ({"x_unit": "furlong"}, "invalid x_unit"),
    ],
)
def test_a_wrong_manifest_is_refused(data, change, message):
    manifest = json.loads(entries(data)["manifest.json"]) | change
    with pytest.raises(ModelFileError, match=message):
        loads(rewritten(data, {"manifest.json": json.dumps(manifest)}))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("axis/kept", lambda a: a + 1, "not on the axis"),
        ("projection/targets", lambda a: a - 1, "feature that does not exist"),
        ("projection/divisors", lambda a: a + 1, "divisor that does not exist"),
        ("projection/widths", lambda a: a + 2, "impossible width"),
        ("projection/widths", lambda a: a - 1, "impossible width"),
        ("projection/rows", lambda a: a * 1.01, "probe"),
        ("gate/centre", lambda a: a * np.nan, "not finite"),
        ("gate/centre", lambda a: a.astype(np.float32), "wrong type"),
        ("gate/centre", lambda a: a.astype(object), "cannot be read"),
    ],
)
def test_wrong_values_are_refused(data, name, change, message):
    with pytest.raises(ModelFileError, match=message):
        loads(with_array(data, f"{name}.npy", change))


def test_every_axis_of_every_array_is_checked(data):
    for name, content in entries(data).items():
        for axis, size in enumerate(np.load(io.BytesIO(content)).shape if name.endswith(".npy") else []):
            if size:
                with pytest.raises(ModelFileError):
                    loads(with_array(data, name, lambda a, axis=axis: np.delete(a, 0, axis)))


def test_sizes_past_the_limit_are_refused_unread(data, monkeypatch):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with pytest.raises(ModelFileError, match="cannot be read"):
        loads(rewritten(data, {"gate/centre.npy": header.getvalue()}))
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    with pytest.raises(ModelFileError, match="unpacked model takes 4 MiB; the limit is 1 MiB"):
        loads(rewritten(data, {"gate/centre.npy": bytes(2**22)}, zipfile.ZIP_DEFLATED))


@given(where=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255))
def test_a_changed_byte_is_refused_or_harmless(data, where, byte):
    changed = bytearray(data)
    changed[int(where**0.1 * (len(data) - 1))] = byte
    try:
        model = loads(bytes(changed))
    except ModelFileError:
        return
    assert model.to_bytes() == data
