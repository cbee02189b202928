from playwright.sync_api import expect

from tests.drifting import benched


def test_drift_leads_from_the_overview_to_its_charts_and_the_remedy(visitor, tmp_path, fruit_model):
    with benched(tmp_path, fruit_model) as bench:
        bench.measure(20)
        bench.measure(8, ripple=0.01)
        visitor.sign_in(bench.api.url)
        visitor.sees("100% of the last 8 lots or samples are unknown")
        # The charts are made before the rest of their page has its answers.
        with visitor.waiting_for("**/history?instrument=*"):
            with visitor.page.expect_response("**/drift/chart?*"):
                visitor.link("Open drift").click()
            visitor.page.wait_for_timeout(200)
        visitor.arrives_at("ftir")
        expect(visitor.main.locator(".chart canvas")).to_have_count(2)
        expect(visitor.link("Standardise")).to_have_attribute("href", "#/instruments/ftir/standards")
        visitor.page.close()
