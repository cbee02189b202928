from playwright.sync_api import expect

from tests.dashboard.visitor import MARKUP
from tests.standards.units import open_units


def test_a_manager_standardises_an_instrument_and_undoes_it(visitor, tmp_path, fruit_model):
    def confirm(action):
        visitor.button(action).click()
        visitor.page.get_by_label("Reason").fill(MARKUP)
        visitor.page.get_by_role("dialog").get_by_role("button", name=action).click()

    with open_units(tmp_path, fruit_model) as lab:
        visitor.sign_in(lab.url)
        visitor.goes_to("#/instruments/second", "second")
        visitor.link("Standards").click()
        visitor.button("Start with pairs").dblclick()
        visitor.field("How many").fill("6")
        visitor.button("Suggest").click()
        visitor.sees("1 spectrum")
        visitor.link("Next").click()
        for done in range(1, 7):
            visitor.button("Scan").first.click()
            visitor.sees(f"{done} of 6 standards")
        visitor.link("Next").click()
        expect(visitor.row("Standards with an answer")).to_contain_text("0.0%")
        expect(visitor.row("Standards with a label")).to_contain_text("0.0%")
        confirm("Accept")
        visitor.sees("version 1, moved")
        assert lab.scan("plum")["label"] == "plum"
        confirm("Undo")
        expect(visitor.row("Undone")).to_contain_text(MARKUP)
        assert lab.scan("plum")["verdict"] == "unknown"
        visitor.page.close()
