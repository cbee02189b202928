"""Where corrected ids, completed files and detached replicates meet samples and holds."""

import numpy as np

from specsort.review.reclassifying import reclassify
from tests.lab.bench import export, spectrum
from tests.service.watched import HEADING, WIDE, row
from tests.serving import AXIS, wait_for


def start(lab, sample, replicates=1):
    return lab.post("/samples", sample=sample, claimed="apple", instrument="ftir", replicates=replicates)


def now(lab, sample):
    return lab.get(f"/samples/{sample['id']}")


def change(lab, sample, result, action):
    why = {"reason": "wrong jar"} if action == "detach" else {}
    return lab.post(f"/samples/{sample['id']}/replicates/{result['id']}/{action}", **why)


def start_check(lab, replicates=1):
    return lab.post("/instruments/ftir/checks", claimed="apple", replicates=replicates)


def hold(lab):
    lab.drop(f"{start_check(lab)['sample']}.csv", export("pear"))


def upload(lab, content):
    opened = lab.post("/samples", sample="U", claimed="apple", model="fruit", replicates=1)
    return lab.http.post(f"/samples/{opened['id']}/files", files={"file": ("u.csv", content)})


def test_a_corrected_id_leaves_the_old_sample_and_is_offered_to_the_new_one(lab):
    y, old = spectrum("apple").y[0], start(lab, "S-1")
    first = lab.drop("day.csv", HEADING + row("S-1", y))
    assert now(lab, old)["verdict"] == "conforms"
    new = start(lab, "S-2")
    corrected = lab.drop("day.csv", HEADING + row("S-2", y))
    assert (now(lab, old)["verdict"], corrected.keys() & {"sample_id", "measured_by"}) == (
        "inconclusive",
        set(),
    )
    assert change(lab, new, corrected, "attach")["verdict"] == "conforms"
    assert lab.get(f"/results/{first['id']}")["sample"] == "S-1"


def test_a_held_row_is_offered_once_and_stays_held(small_lab):
    hold(small_lab)
    y, opened = spectrum("apple").y[0], start(small_lab, "S-1")
    small_lab.drop("day.csv", HEADING + row("S-11", y))
    corrected = small_lab.drop("day.csv", HEADING + row("S-1", y))
    assert [each["result_id"] for each in now(small_lab, opened)["skipped"]] == [corrected["id"]]
    assert change(small_lab, opened, corrected, "attach")["verdict"] == "on_hold"


def test_a_correction_repeats_the_instruments_answer_and_no_later_models(small_lab, fruit_model):
    y = spectrum("apple").y[0]
    first = small_lab.drop("day.csv", HEADING + row("S-1", y))
    small_lab.service.models.install("trial", fruit_model.to_bytes(), "tests")
    reclassify(small_lab.service.database, [first], small_lab.service.models.get("trial"))
    corrected = small_lab.drop("day.csv", HEADING + row("S-2", y))
    assert (corrected["model"], corrected["corrects"]) == ("fruit", first["id"])


def test_a_checks_row_that_becomes_a_samples_is_held(small_lab):
    hold(small_lab)
    y, check = spectrum("apple").y[0], start_check(small_lab)
    assert not small_lab.drop("day.csv", HEADING + row(check["sample"], y))["held"]
    corrected = small_lab.drop("day.csv", HEADING + row("LOT-5", y))
    assert (corrected["held"], corrected["label"]) == (True, None)


def test_a_check_is_no_way_around_a_hold(small_lab):
    hold(small_lab)
    check, contents = start_check(small_lab, 3), [export("apple"), export("apple")]
    detached, _ = (small_lab.drop(f"CHECK-2_{n}.csv", each) for n, each in enumerate(contents))
    change(small_lab, check, detached, "detach")
    small_lab.post(f"/samples/{check['id']}/cancel", reason="It was a lot.")
    assert small_lab.get(f"/results/{detached['id']}")["label"] is None
    assert [upload(small_lab, each).status_code for each in contents] == [409, 409]


def wide_table(ys, points):
    x = WIDE[:points]
    return row("sample", x) + b"".join(row(name, np.interp(x, AXIS, y)) for name, y in ys.items())


def test_a_new_row_beside_a_completed_one_is_held(small_lab):
    ys = {name: spectrum("apple").y[0] for name in ("S-1", "S-2")}
    small_lab.drop("day.csv", wide_table({"S-1": ys["S-1"]}, 150))
    hold(small_lab)
    small_lab.drop("day.csv", wide_table(ys, 200))
    whole, new = wait_for(lambda: small_lab.get("/results")["results"][2:])
    assert ("corrects" in whole, whole["held"], new["held"]) == (True, False, True)


def test_the_whole_of_a_replicate_counts_for_no_other_sample(small_lab):
    ys = {"S-1": spectrum("apple").y[0]}
    small_lab.post("/samples", sample="S-1", lot="L", claimed="apple", instrument="ftir")
    *_, whole = (small_lab.drop("day.csv", wide_table(ys, points)) for points in (150, 200, 250))
    assert "a replicate of S-1" in upload(small_lab, wide_table(ys, 250)).text
    assert whole["lot"] == "L"
