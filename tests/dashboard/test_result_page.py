from playwright.sync_api import expect

from tests.lab.bench import export, open_lab
from tests.service.test_unusable_model import activate_a_newer_file


def test_a_spectrum_that_no_model_judged_is_shown_with_the_reason(visitor, tmp_path, fruit_model):
    with open_lab(tmp_path, fruit_model) as lab:
        activate_a_newer_file(lab.service, "fruit", fruit_model)
        result = lab.drop("jar.csv", content := export("apple"))
        visitor.sign_in(lab.url)
        visitor.goes_to(f"#/results/{result['id']}", "jar")
        expect(visitor.answer).to_have_text("Unknown")
        visitor.sees("cannot be loaded")
        assert visitor.downloads("Original file") == content
        visitor.page.close()
