from specsort.api import crowding
from tests.serving import api_client, wait_for


def test_a_connection_past_the_limit_gets_503_until_another_ends(hub, monkeypatch):
    monkeypatch.setattr(crowding, "MAX_CONNECTIONS", 1)
    hub.http.get("/boxes").raise_for_status()
    with api_client(hub.url) as late:
        reply = late.post("/models/fruit/classify", content=bytes(2**22))
        assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
        assert "too many connections" in reply.json()["detail"]
        hub.http.close()
        wait_for(lambda: late.get("/boxes").is_success)
