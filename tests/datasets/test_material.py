"""Adding files to data sets and changing them, through the API."""

import io
import random
import zipfile
from collections import Counter

import numpy as np
import pytest
import sqlalchemy as sa
from sklearn.decomposition import PCA

from specsort.datasets import Source, add_spectra, editing, views
from specsort.datasets.editing import Change
from specsort.store import datasets, labels, outbox, schema
from specsort.store.database import Database
from specsort.store.spectra import spectra as stored
from specsort_models.spectra import Spectra
from tests.methods.test_training_api import store
from tests.serving import AXIS, fruit, running, two_columns

SET = "/datasets/Äpfel 2027"


@pytest.fixture
def lab(tmp_path):
    with running(tmp_path) as served:
        yield served


def folder(spectra, name="{label}/{sample}.csv"):
    rows = zip(spectra.labels, spectra.samples, spectra.y, strict=True)
    return {name.format(label=label, sample=sample): two_columns(spectra.x, y) for label, sample, y in rows}


def table(spectra, **columns):
    columns = columns or {"sample": spectra.samples, "label": spectra.labels}
    rows = [
        [*columns, *spectra.x],
        *([*cells, *y] for *cells, y in zip(*columns.values(), spectra.y, strict=True)),
    ]
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def send(api, files, action="files", to=SET, **fields):
    return api.http.post(f"{to}/{action}", files=[("file", each) for each in files.items()], data=fields)


def tallies(reply):
    assert reply.is_success, reply.text
    return tuple(reply.json()[name] for name in ("added", "changed", "known"))


def classes(api):
    return {each["label"]: (each["spectra"], each["samples"]) for each in api.http.get(SET).json()["classes"]}


def count_stored(api):
    with api.service.database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(stored))


def change(api, **body):
    return api.http.post(f"{SET}/changes", json=body)


def test_material_is_stored_raw_and_is_no_result(api):
    files = folder(fruit(2))
    found = send(api, files, "preview").json()
    assert (found["spectra"], len(found["classes"]), found["added"], count_stored(api)) == (6, 3, 6, 0)
    ids = send(api, files).json()["spectrum_ids"]
    assert api.http.get(f"/spectra/{ids[0]}/original").content == files["apple/apple-0-0.csv"]
    assert change(api, spectrum_ids=ids[:1], label="pear").status_code == 200
    assert api.http.get("/history").json()["results"] == api.http.get("/results").json()["results"] == []
    assert ids[0] not in api.http.get("/exports/results.csv").text
    heads = outbox.heads(api.service.database)
    assert (heads["results"], heads["labels"]) == (0, 0)


def test_the_same_files_again_are_stored_once_and_undo_no_correction(api):
    files = folder(fruit(2), "{sample}.csv")
    ids = send(api, files, label="fruit").json()["spectrum_ids"]
    assert tallies(send(api, files, pattern="{label}-{sample}")) == (0, 6, 0)
    change(api, spectrum_ids=ids[:1], label="PEAR ")
    change(api, spectrum_ids=ids[-1:], excluded=True, reason="mouldy")
    assert (
        tallies(send(api, files | {"plum-copy.csv": files["plum-0-4.csv"]}, pattern="{label}-{sample}"))[0]
        == 0
    )
    assert (count_stored(api), classes(api)) == (6, {"apple": (1, 1), "pear": (3, 3), "plum": (1, 1)})
    assert tallies(send(api, files, pattern="{label}-{sample}", x_unit="nm")) == (0, 6, 0)
    assert classes(api) == {"apple": (1, 1), "pear": (3, 3), "plum": (1, 1)}
    assert api.http.get(f"{SET}/plot").json()["curves"]["x_unit"] == "nm"


def test_a_file_that_was_classified_too_counts_once(api):
    files = folder(fruit(2))
    send(api, files)
    [result] = send(api, {"a.csv": files["pear/pear-0-2.csv"]}, "classify", "/models/fruit").json()["results"]
    api.http.post(f"{SET}/labels", json={"spectrum_ids": [result["spectrum_id"]], "label": "Plum"})
    assert classes(api) == {"apple": (2, 2), "pear": (1, 1), "plum": (3, 3)}


def test_relabelling_keeps_a_group_and_a_class_keeps_one_spelling(api):
    ids = send(api, folder(fruit(2))).json()["spectrum_ids"]
    api.http.post(f"{SET}/labels", json={"spectrum_ids": ids[:2], "label": "Pork", "sample": "one cut"})
    api.http.post(f"{SET}/labels", json={"spectrum_ids": ids[:2], "label": "Beef"})
    api.http.post(f"{SET}/labels", json={"spectrum_ids": ids[2:4], "label": "beef"})
    assert classes(api) == {"Beef": (4, 3), "plum": (2, 2)}
    api.http.post(f"{SET}/labels", json={"spectrum_ids": ids[4:], "label": "Plum"})
    assert classes(api) == {"Beef": (4, 3), "Plum": (2, 2)}


@pytest.mark.parametrize(
    "name", ["{label}/{sample}.csv", "top/more/{label}/{sample}.csv", "top\\{label}\\{sample}.csv"]
)
def test_a_zip_reads_as_its_folder(lab, name):
    files = folder(fruit(2), name) | {"__MACOSX/top/._a.csv": b"\0\5\26\7", ".DS_Store": b"\0"}
    assert tallies(send(lab, {"fruit.zip": zipped(files)})) == (6, 0, 0)
    assert classes(lab) == dict.fromkeys(["apple", "pear", "plum"], (2, 2))


def test_a_folder_without_subfolders_is_a_class(lab):
    send(lab, folder(fruit(2)[:2], "A\u0308pfel/{sample}.csv"))
    send(lab, folder(fruit(2, seed=1)[:2], "äpfel/{sample}/scan.csv"))
    assert classes(lab) == {"Äpfel": (4, 4)}


def test_the_preview_offers_columns_and_names_a_bad_file(lab):
    spectra = fruit(4)
    files = {"t.csv": table(spectra, Sorte=spectra.labels, Farm=["north", "south"] * 6)}
    found = send(lab, files, "preview").json()
    assert (found["columns"], found["spectra"], "--" in found["problem"]) == (["Sorte", "Farm"], 12, False)
    assert len(send(lab, files, "preview", label_from="Farm").json()["classes"]) == 2
    files = folder(spectra) | {"pear/empty.csv": b""}
    assert send(lab, files, "preview").json()["file"] == "pear/empty.csv"
    assert (send(lab, files).status_code, count_stored(lab)) == (422, 0)
    assert tallies(send(lab, files, skip="pear/empty.csv")) == (12, 0, 0)


def test_what_would_spoil_a_set_is_refused(lab):
    [first, *_] = send(lab, folder(fruit(2))).json()["spectrum_ids"]
    elsewhere = folder(fruit(2, seed=1).replace(x=AXIS + 5000))
    for reply, status, words in [
        (send(lab, elsewhere), 422, "a data set of their own"),
        (send(lab, {"a.zip": zipped(elsewhere)[:200]}), 422, "damaged"),
        (change(lab, spectrum_ids=[first], excluded=True, reason=" "), 422, "needs a reason"),
        (change(lab, samples=[{"sample": "apple-0-0", "label": "pear"}], label="x"), 409, "Nothing was done"),
    ]:
        assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text
    assert change(lab, spectrum_ids=[first], label=None).json()["detail"].startswith("Give a class")
    assert lab.http.post(f"{SET}/archive").json()["archived"]
    assert send(lab, folder(fruit(1, seed=2))).status_code == 409
    assert change(lab, spectrum_ids=[first], label="pear").status_code == 409
    assert lab.http.post("/models/m/train", json={"dataset": "Äpfel 2027"}).status_code == 409
    lab.http.post(f"{SET}/restore")
    assert tallies(send(lab, folder(fruit(1, seed=2)))) == (3, 0, 0)


def test_the_score_plot_is_pca_after_snv(lab):
    spectra = fruit(5)
    spectra = spectra.replace(x=spectra.x[:100], y=spectra.y[:, :100])
    send(lab, {"t.csv": table(spectra)})
    plot = lab.http.get(f"{SET}/plot").json()
    found = {point["sample"]: point["scores"] for point in plot["points"]}
    pca = PCA(2)
    expected = pca.fit_transform((spectra.y - spectra.y.mean(1)[:, None]) / spectra.y.std(1)[:, None])
    np.testing.assert_allclose(np.abs([found[name] for name in spectra.samples]), np.abs(expected), atol=1e-4)
    np.testing.assert_allclose(plot["explained"], pca.explained_variance_ratio_, atol=1e-5)


def test_counts_follow_random_changes(lab):
    database, chance = lab.service.database, random.Random(0)
    ids = add_spectra(database, "d", [Source([fruit(4)])], "ann").spectrum_ids
    for _ in range(60):
        some, label = chance.sample(ids, 3), chance.choice(["a", "A", "b", None])
        labels.add(database, "d", some, label, chance.choice([None, "s", "t"]), "ann")
        if label:
            wanted = Change(spectrum_ids=some[:2], excluded=chance.random() < 0.4, reason="why")
            editing.apply(database, "d", wanted, "ann")
        used = [(row.label, row.group) for row in datasets.whole(database, "d") if not row.excluded]
        spectra, samples = (Counter(label for label, _ in rows) for rows in (used, set(used)))
        assert [each for found in datasets.summaries(database, "d") for each in found["classes"]] == [
            {"label": name, "spectra": spectra[name], "samples": samples[name]} for name in sorted(spectra)
        ]
        assert not {"a", "A"} <= spectra.keys()


def test_a_large_set_costs_the_database_no_more_than_a_small_one(lab):
    database, steps = lab.service.database, Counter()
    for size in (300, 10_000):
        y, name = np.random.default_rng(size).random((size, 4)), str(size)
        spectra = Spectra(range(4), y, labels=np.arange(size) % 3, samples=np.arange(size))
        add_spectra(database, name, [Source([spectra])], "ann")
        with database.write() as connection:
            driver = connection.connection.driver_connection
            driver.set_progress_handler(lambda size=size: steps.update([size]), 100)
            datasets.summaries(connection, name)
            views.sample_page(connection, name, 0, 25, label=None, search=None, excluded=False)
            views.plot(connection, name, "7", None)
            editing.apply(connection, name, Change(samples=[{"sample": "7", "label": "1"}], label="2"), "ann")
            driver.set_progress_handler(None, 0)
    assert 0 < steps[10_000] < 1.2 * steps[300]


def test_released_labels_carry_over(tmp_path, database_url):
    database = Database(database_url or f"sqlite:///{tmp_path}/old.db")
    made = {"created_at": "2027-01-01T00:00:00.000000Z"}
    with database.write() as connection:
        schema.upgrade(connection, "007")
        old = {each.name: each for each in schema.tables_at("007")}
        connection.execute(old["arrivals"].insert().values(id="a", **made))
        connection.execute(old["axes"].insert().values(id="x", x=AXIS.tobytes()))
        for id_, y in zip("1234", fruit().y, strict=False):
            row = {"id": id_, "arrival_id": "a", "axis_id": "x", "simulated": False, "metadata": {}}
            connection.execute(old["spectra"].insert().values(**row, **made, sample=f"s{id_}", y=y.tobytes()))
        log = [("1", "beef", None), ("1", "Pork", "cut"), ("2", "pork", "cut"), ("3", "beef", None)]
        for at, (id_, label, sample) in enumerate([*log, ("4", "beef", None), ("4", None, None)], 1):
            row = {"seq": at, "id": str(at), "actor": "ann", "dataset": "meat", "spectrum_id": id_}
            connection.execute(old["labels"].insert().values(**row, **made, label=label, sample=sample))
    schema.migrate(database)
    assert [(row.seq, row.label, row.sample) for row in labels.page(database, "meat", [], 0, 9)] == [
        (2, "Pork", "cut"),
        (3, "Pork", "cut"),
        (4, "beef", "s3"),
    ]
    labels.add(database, "meat", ["4"], "BEEF", None, "ann")
    assert datasets.summaries(database)[0]["classes"] == [
        {"label": "Pork", "spectra": 2, "samples": 1},
        {"label": "beef", "spectra": 2, "samples": 2},
    ]
    database.close()


def test_labelling_two_copies_again_doubles_nothing(api):
    ids = store(api, fruit(1)[[0, 0]])
    for some, label in [(ids, "a"), (ids, "a"), (ids[:1], "b"), (ids[1:], "c")]:
        api.http.post(f"{SET}/labels", json={"spectrum_ids": some, "label": label})
        assert classes(api) == {label: (1, 1)}


def test_a_copy_in_a_second_class_is_known_again(lab):
    spectra = fruit(1)[[0, 0, 1]].replace(labels=["a", "b", "c"], samples=["x", "y", "z"])
    send(lab, folder(spectra))
    assert tallies(send(lab, folder(spectra[1:]))) == (0, 0, 2)


def test_any_text_can_be_searched_for(api):
    send(api, folder(fruit(1)))
    for wanted in ({"label": "\0"}, {"search": "\0"}, {"search": "%"}, {"label": "x"}):
        assert api.http.get(f"{SET}/samples", params=wanted).json()["samples"] == []
