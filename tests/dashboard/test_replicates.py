"""Attaching and detaching at the bench, and what the pages say of checks."""

from playwright.sync_api import expect

from tests.lab.bench import export, open_lab


def test_a_misnamed_export_is_attached_and_detached(visitor, tmp_path, fruit_model):
    with open_lab(tmp_path, fruit_model) as lab:
        visitor.sign_in(lab.url)
        visitor.starts_sample("CAB-7", "ftir (fruit)", "apple", 2)
        lab.drop("CAB-7_0000.csv", export("apple"))
        lab.drop("CAB7 second.csv", export("apple"))
        expect(visitor.row("CAB7 second.csv")).to_contain_text("It does not name CAB-7.")
        visitor.button("Attach").dblclick()
        expect(visitor.answer).to_have_text("Conforms")
        visitor.row("attached by first").get_by_role("button", name="Detach").click()
        visitor.confirms("Detach", {"Reason": "It was the next jar"})
        visitor.sees("Detached by first: It was the next jar")
        visitor.sees("1 of 2 replicates")


def test_the_schedule_takes_no_zero_and_the_sample_form_tells_of_an_overdue_check(
    visitor, tmp_path, fruit_model
):
    with open_lab(tmp_path, fruit_model) as lab:
        lab.http.put("/instruments/ftir/check-schedule", json={"every_hours": 1e-6})
        visitor.sign_in(lab.url)
        visitor.opens("Samples")
        visitor.field("Measure with").select_option("ftir (fruit)")
        visitor.sees("A check of ftir is overdue")
        visitor.field("Measure with").select_option("probe (fruit)")
        expect(visitor.page.get_by_text("is overdue")).to_have_count(0)
        visitor.goes_to("#/checks?instrument=ftir", "Checks")
        visitor.button("Change schedule").click()
        visitor.page.get_by_label("Hours between checks").fill("0")
        visitor.page.get_by_role("button", name="Save").click()
        visitor.sees("Give more than 0 hours")
        assert lab.get("/instruments/ftir")["every_hours"] == 1e-6
        visitor.confirms("Save", {"Hours between checks": ""})
        visitor.sees("ftir has no check schedule now.")
