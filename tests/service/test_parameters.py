"""What a route does not declare is refused, and what it declares has an effect."""

import csv
import io
import re

import pytest

import specsort
from tests.edge.pair import BOX_KEY
from tests.lab.bench import export, open_lab, spectrum
from tests.serving import KEY

CLASSIFY = "/models/fruit/classify"


@pytest.fixture
def lab(tmp_path, fruit_model):
    with open_lab(tmp_path, fruit_model, box_keys={"line": BOX_KEY}) as opened:
        yield opened


def operations(lab):
    for template, methods in lab.http.get(f"{lab.url}/openapi.json").json()["paths"].items():
        headers = {"Authorization": f"Bearer {BOX_KEY if '/hub/' in template else KEY}"}
        for method, operation in methods.items():
            url = lab.url + re.sub(r"\{\w+\}", "1", template.replace("{name}", "fruit"))
            yield method, url, headers, operation.get("requestBody", {}).get("content", {})


def test_every_route_refuses_an_unknown_query_parameter(lab):
    for method, url, headers, _ in operations(lab):
        reply = lab.http.request(method, url, params={"colour": "red"}, headers=headers)
        assert reply.status_code == 422 and "no query parameter 'colour'" in reply.text, url


def test_every_route_refuses_an_unknown_form_field(lab):
    for method, url, headers, takes in operations(lab):
        if "multipart/form-data" in takes or not takes:
            form = {"files": {"file": ("a.csv", export("apple"))}, "data": {"colour": "red"}}
            reply = lab.http.request(method, url, headers=headers, **form)
            cause = "no form field 'colour'" if takes else "takes no body"
            assert reply.status_code == 422 and cause in reply.text, url
    assert lab.get("/results")["results"] == []


@pytest.mark.parametrize(
    ("query", "parts", "cause"),
    [
        ({}, [("files", ("b.csv", b"1,2"))], "no form field 'files'"),
        ({}, [("file", (None, "b.csv"))], "file=@PATH"),
        ({}, [("lot", ("b.csv", b"1,2"))], "takes text"),
        ({}, [("lot", (None, "A")), ("lot", (None, "B"))], "given 2 times"),
        ({"lot": "A"}, [("lot", (None, "B"))], "given 2 times"),
    ],
)
def test_no_part_of_a_form_is_dropped(lab, query, parts, cause):
    reply = lab.http.post(CLASSIFY, params=query, files=[("file", ("a.csv", export("apple"))), *parts])
    assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_only_a_list_may_be_repeated_and_only_an_upload_has_options_in_its_query(lab):
    assert lab.http.get("/history?lot=A&lot=B").status_code == 422
    assert lab.http.get("/datasets/fruit/labels?spectrum_id=a&spectrum_id=b").is_success
    assert lab.http.post(f"{CLASSIFY}?sample=S", json={"y": spectrum("apple").y.tolist()}).status_code == 422
    reply = lab.http.post(f"{CLASSIFY}?sample=S&x_unit=cm-1", files={"file": ("a.csv", export("apple"))})
    assert reply.json()["results"][0]["sample"] == "S"


def test_a_classification_keeps_its_lot(lab, tmp_path):
    (file := tmp_path / "a.csv").write_bytes(export("apple"))
    with specsort.Client(lab.url, KEY) as client:
        first, again = (client.classify_files("fruit", file, lot="L-1") for _ in range(2))
        sent = client.classify("fruit", spectrum("pear"), lot="L-1")
        assert client.classify_files("fruit", file, lot="L-2")[0]["lot"] == "L-2"
        with pytest.raises(specsort.ServiceError, match="at most 256"):
            client.classify_files("fruit", file, lot="L" * 257)
    assert first == again
    assert [one["id"] for one in lab.get("/history", lot="l-1")["results"]] == [sent[0]["id"], first[0]["id"]]


def test_samples_and_the_audit_trail_are_filtered_by_time(lab):
    lab.measure("apple", sample="early")
    border = lab.measure("apple", sample="late")["created_at"]
    periods = {
        ("since", "2999-01-01"): [],
        ("since", border): ["late"],
        ("until", border): ["early"],
        ("until", border[:10]): ["late", "early"],
    }
    for period, names in periods.items():
        exported = lab.http.get("/exports/samples.csv", params=[period]).content.decode("utf-8-sig")
        assert [row["sample"] for row in csv.DictReader(io.StringIO(exported))] == names
        assert [each["sample"] for each in lab.get("/samples", **dict([period]))["samples"]] == names
    assert lab.get("/audit", since="2999-01-01")["entries"] == []
    assert {entry["actor"] for entry in lab.get("/audit", actor="tests")["entries"]} == {"tests"}
