from playwright.sync_api import expect

from tests.lab.bench import open_lab
from tests.retention.aged import age_everything, export, upload


def test_a_manager_archives_and_a_file_is_carried_away(visitor, tmp_path, fruit_model, monkeypatch):
    (shelf := tmp_path / "archive").mkdir()
    with open_lab(tmp_path, fruit_model, archive_folder=shelf) as lab:
        result = upload(lab.http, 1)
        age_everything(monkeypatch)
        visitor.sign_in(lab.url)
        visitor.opens("Retention")
        visitor.button("Preview").click()
        expect(visitor.button("Set this rule")).to_be_visible()
        visitor.field("Days to keep originals").fill("30")
        expect(visitor.button("Set this rule")).to_have_count(0)
        visitor.field("Days to keep spectra").fill("365")
        visitor.button("Preview").click()
        expect(visitor.row("Archived after 365 days").get_by_role("cell").nth(1)).to_have_text("1")
        visitor.button("Set this rule").click()
        visitor.confirms("Set the rule", {"Reason": "The disk is small."})
        visitor.sees("moved 1 original, 1 spectrum")

        visitor.goes_to(f"#/results/{result['id']}", "lot-1")
        assert visitor.downloads("Original file") == export(1)
        verdict = visitor.answer.inner_text()
        [values] = shelf.glob("*-spectra-*")
        values.unlink()
        visitor.page.reload()
        visitor.sees(f"{values.name} is needed")
        expect(visitor.answer).to_have_text(verdict)
        visitor.opens("History")
        with visitor.expecting("409"):
            visitor.link("Spectra CSV").click()
            visitor.sees(f"{values.name} is needed")
