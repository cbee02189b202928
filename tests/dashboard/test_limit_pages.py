"""Limits and known values at the bench."""

from playwright.sync_api import expect

from tests.lab.oils import oil_lab


def test_a_sample_with_limits_and_a_check_with_a_known_value(visitor, tmp_path):
    with oil_lab(tmp_path) as lab:
        visitor.sign_in(lab.url)
        visitor.opens("Samples")
        visitor.field("Sample id").fill("OIL-1")
        visitor.field("Replicates").fill("1")
        visitor.field("Highest fat (%)").fill("much")
        visitor.button("Start measuring").click()
        visitor.sees("“much” is not a number.")
        visitor.field("Highest fat (%)").fill("3,5")
        visitor.button("Start measuring").click()
        visitor.sees("Is fat at most 3.5%?")
        visitor.button("Measure replicate").click()
        expect(visitor.answer).to_have_text("Conforms")

        visitor.opens("Samples")
        expect(visitor.field("Highest fat (%)")).to_have_value("3.5")
        for code in ("OIL-2", "L7", ""):
            visitor.scans_barcode(code)
        visitor.arrives_at("OIL-2")
        visitor.field("Simulator measures").select_option("olive 5")
        visitor.button("Measure replicate").click()
        expect(visitor.answer).to_have_text("Does not conform")

        visitor.opens("Checks")
        visitor.field("Known fat (%)").fill("3")
        visitor.button("Run check").click()
        visitor.button("Measure replicate").click()
        expect(visitor.answer).to_have_text("Passed")
        visitor.link("Back to checks").click()
        visitor.sees("Control chart of fat")
        expect(visitor.field("Known fat (%)")).to_have_value("3")
