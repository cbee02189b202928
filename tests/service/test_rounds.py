import asyncio

from specsort.errors import ConflictError, UnavailableError
from specsort.ingest import Arrival
from specsort.store import results
from specsort_models.errors import DataError, LimitError
from tests.serving import fruit

NEW = fruit(per_class=1, seed=1)


def reading(service, row, **more):
    return lambda: Arrival([NEW[row]], service.models.get("fruit"), **more)


def one_round(service, *reads):
    async def together():
        return await asyncio.gather(*map(service.ingest.in_loop, reads), return_exceptions=True)

    return asyncio.run(together())


def test_a_request_that_fails_at_any_step_leaves_the_others_their_own_answers(api):
    def unreadable():
        raise DataError("y is empty.")

    service = api.service
    service.ingest(reading(service, 0, key="taken", fingerprint="one")())
    outcomes = one_round(
        service,
        unreadable,
        reading(service, 2),
        reading(service, 0, lot="x" * 300),
        reading(service, 1),
        reading(service, 1, key="taken", fingerprint="another"),
        reading(service, 0),
    )
    assert list(map(type, outcomes[::2])) == [DataError, LimitError, ConflictError]
    answered = [result for [result] in outcomes[1::2]]
    assert [(r["sample"], r["nearest"]) for r in answered] == list(zip(NEW.samples, NEW.labels, strict=True))[
        ::-1
    ]
    assert [result for _, result in results.after(service.database, 0, 10)][1:] == answered


def test_a_round_after_closing_is_refused_rather_than_left_waiting(api):
    api.service.ingest.close()
    outcomes = one_round(api.service, reading(api.service, 0), reading(api.service, 1))
    assert list(map(type, outcomes)) == [UnavailableError] * 2
