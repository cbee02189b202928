"""From a table of spectra and fat to a value on the result page."""

from playwright.sync_api import expect

from tests.datasets.test_reference_values import mixtures, table
from tests.serving import running


def test_from_a_table_without_classes_to_a_value(visitor, tmp_path):
    (y, fat), (new, truth) = mixtures(), mixtures(2, seed=1)
    with running(tmp_path, job_workers=1) as api:
        visitor.sign_in(api.url)
        visitor.opens("Data sets")
        visitor.drops({"milk.csv": table(y, **{"fat (%)": ["", *fat[1:]]})})
        visitor.field("fat (%)").check()
        visitor.sees("Samples with a value")
        visitor.button("Save to data set").click()
        visitor.sees("fat (%): 29 values")
        visitor.button("Type values").click()
        visitor.page.get_by_label("m00", exact=True).press_sequentially(str(fat[0]).replace(".", ",") + "\n")
        expect(visitor.page.get_by_label("m01", exact=True)).to_be_focused()
        visitor.confirms("Save values", {})
        visitor.sees("fat (%): 30 values")
        expect(visitor.row("m00")).to_contain_text(str(fat[0]))
        visitor.button("Train a model").click()
        visitor.confirms("Start training", {"Recipe": "pls"})
        visitor.link("milk").click()
        visitor.sees("Quantities in validation")
        visitor.opens("Files", "Classify files")
        visitor.drops({"new.csv": table(new)})
        expect(visitor.row("m01")).to_contain_text(f"fat{int(truth[1])}.")
        visitor.link("m01").click()
        expect(visitor.answer).to_have_text("Measured")
        visitor.sees("Under each value is its 95% interval.")
