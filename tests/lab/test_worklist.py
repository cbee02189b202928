"""The worklist: from a LIMS's post or a person's table to the verdict."""

import io

import openpyxl
import pytest

from specsort.edge import link
from specsort.lab import worklist_table
from specsort.lab.orders import Entry
from specsort_drivers.formats import ReadOptions
from specsort_models.errors import DataError
from tests.edge.pair import BOX_KEY
from tests.lab.bench import Lab
from tests.lab.oils import oil_lab
from tests.serving import running, wait_for

FIRST = {"sample": "S/1", "lot": "L7", "claimed": "Olive", "reference": "O-1", "replicates": 1}
FIRST["limits"] = {"Fat": {"min": 4, "max": 6, "unit": "%"}}
SECOND = {"sample": "S-2", "claimed": "rape", "reference": "O-2"}


def post(lab, *entries):
    reply = lab.post("/worklist", samples=entries)
    return reply["added"], reply["changed"], reply["unchanged"], len(reply["refused"])


def waiting(lab):
    return [(entry["sample"], entry["lot"]) for entry in lab.get("/worklist")["samples"]]


def test_from_the_list_to_the_verdict(tmp_path, database_url):
    with oil_lab(tmp_path, with_classes=True, database_url=database_url) as lab:

        def start(key="", **given):
            return lab.http.post(
                "/samples", json={"instrument": "probe", **given}, headers={"Idempotency-Key": key}
            )

        assert post(lab, FIRST, SECOND, SECOND) == (2, 0, 0, 0)
        assert post(lab, FIRST, SECOND | {"lot": "L8"}) == (0, 1, 1, 0)
        for other in ({"claimed": "rape"}, {"lot": "L8"}, {"limits": {"fat": {"max": 9}}}):
            assert start(sample="S/1", **other).status_code == 409
        opened = start("once", sample="s/1 ").json()
        assert start("once", sample="s/1 ").json() == opened
        sample = lab.replicates(opened, ["olive 5"])
        assert [sample[name] for name in ("sample", "lot", "reference", "verdict")] == [
            "S/1",
            "L7",
            "O-1",
            "conforms",
        ]
        assert sample["quantities"]["fat"]["required"] == "4 to 6%"
        assert [event["data"] for event in lab.get("/feed", type="sample.verdict")["events"]] == [sample]
        assert post(lab, FIRST) == (0, 0, 1, 0) and post(lab, FIRST | {"claimed": "rape"}) == (0, 0, 0, 1)
        assert waiting(lab) == [("S-2", "L8")]

        lab.post(f"/samples/{start(sample='S-2').json()['id']}/cancel", reason="Spilt")
        assert waiting(lab) == [("S-2", "L8")]
        gone = [
            lab.http.delete("/worklist", params={"sample": name}) for name in ("S-2", "S-2", "S/1", "S-9")
        ]
        assert [reply.status_code for reply in gone] == [204, 204, 409, 404] and waiting(lab) == []
        assert start(sample="S-2").status_code == 422

        retest = FIRST | {"reference": "O-3", "limits": {"fat": {"max": 60, "unit": "g/kg"}}}
        assert post(lab, FIRST, retest | {"reference": "O-9"}) == (1, 0, 1, 0)
        assert lab.post("/worklist", samples=[retest])["warnings"] == ["S/1 no longer waits as O-9."]
        assert post(lab, retest, FIRST) == (0, 0, 2, 0)
        assert "are in g/kg" in start(sample="S/1").text
        assert (
            lab.http.post("/worklist", json={"samples": [SECOND, SECOND | {"lot": "9"}]}).status_code == 422
        )
        reply = lab.http.post(
            "/worklist/file", files={"file": ("list.csv", "sample,class\nS-4,palm\n")}
        ).json()
        assert (reply["added"], reply["warnings"]) == (1, ["No active model has the class 'palm'."])


def test_a_hubs_list_reaches_its_boxes_and_their_verdicts_its_feed(tmp_path, monkeypatch):
    for name in ("CHECK_IN_SECONDS", "_IDLE_SECONDS"):
        monkeypatch.setattr(link, name, 0.05)
    with running(tmp_path / "hub", box_keys={"bench": BOX_KEY, "other": "another-key-of-a-box"}) as served:
        hub = Lab(served, None)
        with oil_lab(tmp_path / "box", with_classes=True, hub_url=hub.url, hub_key=BOX_KEY) as box:
            post(hub, FIRST, SECOND, {"sample": "S-3", "box": "other"})
            assert wait_for(lambda: waiting(box)) == [("S/1", "L7"), ("S-2", None)]
            assert box.http.delete("/worklist?sample=S-2").status_code == 409
            box.replicates(box.post("/samples", sample="S/1", instrument="probe"), ["olive 5"])
            [event] = wait_for(lambda: hub.get("/feed", type="sample.verdict")["events"])
            assert [event["data"][name] for name in ("reference", "verdict")] == ["O-1", "conforms"]
            assert post(hub, FIRST, SECOND | {"lot": "L8"}) == (0, 1, 1, 0)
            wait_for(lambda: waiting(box) == [("S-2", "L8")])
            hub.http.delete("/worklist?sample=S-2")
            wait_for(lambda: waiting(box) == [])

            for scan in ("rape 5", "olive 5"):
                box.replicates(box.post("/instruments/probe/checks", claimed="olive"), [scan])
            box.post("/instruments/probe/release", reason="Cleaned")
            [released] = wait_for(lambda: hub.get("/feed", type="hold.released")["events"])
            [began] = hub.get("/feed", type="hold.began")["events"]
            assert began["data"] == released["data"] | {"released": None, "instrument": "bench/probe"}
            [state] = hub.get("/feed", type="instrument.state")["events"]
            assert (state["data"]["id"], state["data"]["status"]) == ("bench/probe", "connected")


def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Week 3"], [], ["Sample", "Lot", "Class", "Ref", "fat min", "fat max"]):
        sheet.append(row)
    sheet.append(["007", 12, "crème", None, 3.25, 4])
    sheet.append([8, None, "skimmed milk", "O-2", None, 0.5])
    notes = book.create_sheet()
    for text in "How to fill it in", "Sample ID", "As on the label":
        notes.append([text])
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "sample,lot,claimed,reference,fat min,fat max\n"
        "007,12,crème,,3.250,4\n8,,skimmed milk,O-2,,0.5\n".encode(),
        "Samples, week 3;;\r\n\r\nLIMS Ref.;Sample ID;Sample name;Batch No;Product;Min fat;FAT_MAX\r\n"
        ";007;Cup, blue;12;crème;3,25;4\r\n;;;;;;\r\nO-2;8;;;skimmed milk;n/a;0,5\r\nEnd\r\n".encode(
            "cp1252"
        ),
        "Barcode\tLot\tClaimed class\tOrder no.\tLowest fat\tHighest fat\n"
        " 007 \t12\tcrème\t\t3.25\t4\n8\t\tskimmed milk\tO-2\t-\t0.5".encode("utf-16"),
        workbook(),
    ],
    ids=["plain", "european", "unicode text", "workbook"],
)
def test_tables_as_people_save_them(content):
    assert worklist_table.read("list", content, ReadOptions())[0] == [
        Entry(sample="007", lot="12", claimed="crème", limits={"fat": {"min": 3.25, "max": 4}}),
        Entry(sample="8", claimed="skimmed milk", reference="O-2", limits={"fat": {"max": 0.5}}),
    ]


@pytest.mark.parametrize(
    "table",
    [
        b"Week 3\r\nSample ID\r\nS-1\r\n\r\nS-2\r\n",
        b"Samples\nSample ID\nS-1\nS-2\n",
        b"sample;lot\nS-1;\nS-2\nPrinted by Ann\nEnd",
        b"sample|lot\n------+---\nMonday\nS-1|\nS-2|\nSignature:",
        b"Comment,Sample ID\nurgent,S-1\n,S-2\n",
        b"Sample ID\nS-1\nS-2\nTotal: 2",
    ],
    ids=["one column", "under a title", "empty cells", "words between", "a comment", "a total"],
)
def test_an_id_alone_is_an_entry(table):
    assert worklist_table.read("list", table, ReadOptions())[0] == [Entry(sample="S-1"), Entry(sample="S-2")]


@pytest.mark.parametrize("other", [[["Sample ID"], ["S-2"]], [["Sample ID", "Moisture"], ["S-1", 3]]])
def test_a_lesser_sheet_beside_the_worklist_is_left_out_and_reported(other):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for sheet, rows in (book.active, [["sample", "lot"], ["S-1", "L7"]]), (book.create_sheet(), other):
        for row in rows:
            sheet.append(row)
    book.save(saved)
    entries, [warning] = worklist_table.read("list", saved.getvalue(), ReadOptions())
    assert entries == [Entry(sample="S-1", lot="L7")]
    assert warning == f"The sheet with these headings was not used: {', '.join(other[0])}"


def test_a_row_of_units_and_a_total_are_no_samples():
    table = b'sample,lot,fat max\n,,[%]\nS-1,"L\n7",3\nTotal,,3'
    entries, warnings = worklist_table.read("list", table, ReadOptions())
    assert entries == [Entry(sample="S-1", lot="L 7", limits={"fat": {"max": 3, "unit": "%"}})]
    assert warnings == ["Row 5 was not used: Total 3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,lot,fat limit\nS-1,L,3", "'fat limit' is not understood"),
        ("sample;fat max\nS-1;1,250", "may be for thousands"),
        ("sample,fat max\nS-1,3,5", "Row 2: It has more cells"),
        ("sample,fat max\nS-1,#REF!", "no number"),
        ("sample,lot,class\n,L,pear", "no sample id"),
        ("sample,lot\n4.00638E+12,L", "has rounded"),
        ("sample,fat min,fat max\nS-1,4,3", "min must be less"),
        ("S-1,L,pear\nS-2,L,pear", "needs a row of headings"),
        ("Sample,S-1\nLot,L\nClaimed,pear", "needs a row of headings"),
        ("Samples\nS-1,L,pear\nS-2,L,pear", "needs a row of headings"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(DataError, match=cause):
        worklist_table.read("list", text.encode(), ReadOptions())
