from playwright.sync_api import expect

from tests.receivers import Receiver
from tests.serving import fruit, running, wait_for


def test_a_manager_finds_a_stuck_output_and_mends_it(visitor, tmp_path, fruit_model):
    with Receiver() as receiver, running(tmp_path, outputs={"LIMS & co": receiver.table}) as api:
        receiver.answer = lambda _: 422
        api.http.put("/models/fruit", content=fruit_model.to_bytes())
        api.http.post("/models/fruit/classify", json={"y": fruit().y[:3].tolist()})
        visitor.sign_in(api.url)
        visitor.sees("3 events waiting")
        visitor.link("Open outputs").click()
        visitor.arrives_at("Outputs")
        visitor.button("Send a test event").click()
        expect(visitor.page.locator(".toasts")).to_contain_text("answered 422")
        assert "hush" not in visitor.page.content()
        stuck = receiver.attempts[0][1]
        receiver.answer = lambda event: 422 if event == stuck else 204
        visitor.button("Skip one event").click()
        visitor.confirms("Skip", {"Reason": "Entered by hand"})
        expect(visitor.main.locator(".state")).to_have_text("OK")
        visitor.button("Replay").click()
        receiver.answer = lambda _: 204
        visitor.confirms("Replay", {"From": "2020-01-01T09:00"})
        wait_for(lambda: len(receiver.events) == 5)
        [replay, *_] = api.http.get("/audit").json()["entries"]
        assert replay["details"] == {"since": "2020-01-01T00:00:00.000000Z", "events": 3}
        visitor.page.close()
