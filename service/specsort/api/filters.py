"""Query parameters for searching the history and paging through records."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import Depends, Query

from specsort.store.columns import MAX_SERIAL, timestamp
from specsort.store.history import Filters
from specsort.store.search_keys import text_key
from specsort_models.errors import DataError
from specsort_models.results import Verdict

Before = Annotated[int | None, Query(ge=0, le=MAX_SERIAL, description="An earlier reply's `next`.")]

MOMENT = "An ISO 8601 date or moment, in UTC unless it has an offset."


async def _period(
    since: Annotated[str, Query(description=MOMENT)] = "",
    until: Annotated[str, Query(description=f"{MOMENT} A date is included, a moment is not.")] = "",
) -> dict[str, str]:
    return {
        "since": parse_moment("since", since) if since else Filters.since,
        "until": parse_moment("until", until, timedelta(days=1)) if until else Filters.until,
    }


Period = Annotated[dict[str, str], Depends(_period)]


async def _filters(
    period: Period,
    sample: str = "",
    lot: str = "",
    nearest: Annotated[
        str, Query(alias="class", description="The nearest class, whatever the verdict.")
    ] = "",
    verdict: Literal["", Verdict] = "",
    instrument: str = "",
) -> Filters:
    return Filters(sample, lot, nearest, verdict, instrument, **period)


def parse_moment(name: str, text: str, after_date: timedelta = timedelta()) -> str:
    try:
        if len(text) <= len("2026-01-31"):
            return timestamp(datetime.combine(date.fromisoformat(text), time(), UTC) + after_date)
        moment = datetime.fromisoformat(text)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        examples = "2026-01-31 or 2026-01-31T08:00:00Z; in a URL, an offset's + is %2B"
        raise DataError(f"{name}: {text!r} is no date. Write it like {examples}.") from None


TheFilters = Annotated[Filters, Depends(_filters)]


async def _sample_filters(
    period: Period, sample: str = "", lot: str = "", instrument: str = ""
) -> dict[str, str | None]:
    return {"sample_key": text_key(sample), "lot_key": text_key(lot), "instrument": instrument, **period}


SampleFilters = Annotated[dict[str, str | None], Depends(_sample_filters)]
