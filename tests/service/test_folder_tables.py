"""Tables that gain a row or a column for each measurement."""

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from specsort.review.recomputation import recompute
from specsort.store import audit, deltas, logs, originals, spectra
from specsort_drivers.exports import tables
from specsort_drivers.formats import ReadOptions, read_bytes
from tests.service.watched import HEADING, Watched, apple, row
from tests.serving import AXIS


@pytest.fixture
def watched(tmp_path, monkeypatch, fruit_model, database_url):
    return Watched(tmp_path, monkeypatch, fruit_model, database_url)


def rows(numbers, decimals=6):
    return b"".join(row(f"s{number}", apple(number), decimals) for number in numbers)


def columns(count):
    lines = (row(f"{x:.6f}", y) for x, *y in zip(AXIS, *map(apple, range(count)), strict=True))
    return ",".join(["cm-1", *(f"s{number}" for number in range(count))]).encode() + b"\r\n" + b"".join(lines)


def ids(count):
    return [f"s{number}" for number in range(count)]


def recomputed(watched, result):
    answer = recompute(watched.service.database, watched.service.models, result["id"])
    return answer["same"], answer["source"]


HABITS = {
    "appended": lambda count: HEADING + rows(range(count)),
    "without a last line end": lambda count: (HEADING + rows(range(count))).rstrip(),
    "newest first": lambda count: HEADING + rows(reversed(range(count))),
    "under a changing title": lambda count: b"Saved at 10:%02d\r\n" % count + HEADING + rows(range(count)),
    "in UTF-16": lambda count: (HEADING + rows(range(count))).decode().encode("utf-16"),
    "in columns": columns,
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_growing_table_costs_its_rows_and_every_state_comes_back(watched, habit):
    states = [HABITS[habit](count) for count in range(1, 31)]
    for some in (states[:20], states[20:]):
        with watched.running():
            for state in some:
                watched.write("day.csv", state, then=4)
            watched.wait(12)
    with watched.running(), watched.service.database.read() as connection:
        assert watched.samples()[1:] == ids(30)[1:]
        assert [watched.original(result) for result in watched.results()] == states
        assert {recomputed(watched, result) for result in watched.results()[::7]} == {(True, "original")}
        stored = connection.scalar(sa.select(sa.func.sum(originals.originals.c.size)))
        assert stored < 2.5 * len(states[-1])


def test_an_appended_row_is_read_and_stored_without_the_rows_above_it(watched, monkeypatch):
    content, parsed = HEADING + rows(range(300)), []
    with watched.running():
        watched.write("day.csv", content, then=2)
        monkeypatch.setattr(spectra, "of_arrivals", None)
        monkeypatch.setattr(tables, "read_bytes", lambda *all: parsed.append(all[0]) or read_bytes(*all))
        watched.write("day.csv", content + rows([300]), then=2)
        assert watched.samples() == ids(301)
        assert sum(map(len, parsed)) < len(content) / 10


@pytest.mark.parametrize("name", ["day.csv", "saved as.csv"])
def test_other_decimals_store_nothing_again(watched, name):
    with watched.running():
        watched.write("day.csv", HEADING + rows(range(3)), then=2)
        for count, decimals in [(3, 5), (4, 3), (5, 6), (6, 4)]:
            watched.write(name, row("sample", AXIS, 2) + rows(range(count), decimals), then=2)
            assert watched.samples() == ids(count)


@pytest.mark.parametrize("before", [0, 2, 20])
@pytest.mark.parametrize(
    "spoil", [lambda line: line[:500] + b"\r\n", lambda line: line[:500] + b"ERR" + line[500:]]
)
def test_a_damaged_row_is_listed_blocks_nothing_and_counts_once_mended(watched, before, spoil):
    content = HEADING + rows(range(before))
    with watched.running():
        watched.write("day.csv", content, then=2)
        for line in [spoil(rows([99])), *(rows([before + more]) for more in range(3))]:
            watched.write("day.csv", content := content + line, then=2)
        assert watched.samples() == ids(before + 3)
        assert "1 of its rows" in watched.listed()["day.csv"]
        assert recomputed(watched, watched.results()[-1]) == (True, "original")
        watched.write("day.csv", content.replace(spoil(rows([99])), rows([99])), then=2)
        assert (watched.samples(), watched.listed()) == ([*ids(before + 3), "s99"], {})


def test_a_table_that_is_flushed_in_blocks_gives_each_whole_row_as_it_comes(watched):
    content = HEADING + rows(range(30))
    with watched.running():
        for end in range(4096, len(content) + 4096, 4096):
            watched.write("day.csv", content[:end], then=2)
        assert watched.values() == [apple(number).tolist() for number in range(30)]
        assert watched.listed() == {}


def test_a_corrected_id_gives_the_same_spectrum_a_result_under_it(watched):
    content = HEADING + rows(range(3))
    with watched.running():
        for name in (b"s1,", b"lot-9,", b"s1,"):
            watched.write("day.csv", content.replace(b"s1,", name), then=2)
        _, first, _, corrected, undone = watched.results()
        assert (corrected["sample"], corrected["corrects"]) == ("lot-9", first["id"])
        assert (undone["sample"], undone["corrects"]) == ("s1", corrected["id"])
        assert corrected["spectrum_id"] == first["spectrum_id"]
        assert corrected["nearest"] == first["nearest"] == "apple"
        entries, _ = logs.page(watched.service.database, audit.audit, None, 9, action="sample id corrected")
        assert [entry.subject for entry in entries] == ["lot-9", "s1"]


def test_a_row_that_is_pasted_again_under_another_id_is_listed(watched):
    with watched.running():
        watched.write("day.csv", content := HEADING + rows(range(15)), then=2)
        watched.write("day.csv", content + row("other", apple(3)), then=2)
        assert watched.samples() == ids(15)
        assert "other has exactly the values" in watched.listed()["day.csv"]


def test_twin_tables_that_grow_out_of_step_give_each_row_once(watched):
    with watched.running():
        for name, count in [("csv", 14), ("txt", 17), ("csv", 15), ("csv", 16), ("csv", 18), ("txt", 19)]:
            content = HEADING + rows(range(count))
            watched.write(f"day.{name}", content.replace(b",", b"\t") if name == "txt" else content, then=2)
        assert watched.samples() == ids(19)


@pytest.mark.parametrize("name", ["s{}", "", "lot {} rep 1"])
def test_appended_rows_read_as_they_do_in_the_whole_table(name):
    content, before = HEADING, None
    for number in range(20):
        content += row(name.format(number), apple(number))
        reading = tables.read_export(content, "day.csv", ReadOptions(), before)
        ours, whole = reading.parts[0][-1], read_bytes(content, "day.csv")[0][-1]
        assert (ours.samples, ours.metadata, ours.y.tolist()) == (
            whole.samples,
            whole.metadata,
            whole.y.tolist(),
        )
        before = reading.table
    assert reading.after


LINES = st.lists(st.sampled_from([b"a" * 40, b"a" * 20 + b"b", b"c" * 30, b"\n", b"\r\n", b"\r", b"\0"]))


@given(st.lists(LINES.map(b"".join), min_size=1, max_size=6))
def test_any_chain_of_files_comes_back(contents):
    earlier, chain = None, []
    for content in contents:
        packed = deltas.pack(content, earlier)
        chain = [*chain, packed.original] if packed.base else [packed.original]
        assert deltas.unpack(chain[0], chain[1:], 2**20) == content
        earlier = deltas.Original(packed.digest, content)
