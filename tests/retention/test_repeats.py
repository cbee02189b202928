"""A watched folder brings an archived measurement again."""

import pytest

from specsort.retention.rule import Rule
from specsort.store import originals
from tests.retention.aged import BOTH, age_everything
from tests.service.watched import HEADING, Watched, apple, row
from tests.serving import AXIS, two_columns, wait_for


@pytest.fixture
def watched(tmp_path, monkeypatch, fruit_model, shelf):
    folder = Watched(tmp_path, monkeypatch, fruit_model)
    folder._settings["archive_folder"] = shelf
    with folder.running():
        yield folder


def archive(watched):
    retention = watched.service.retention
    expected = retention.preview(Rule(**BOTH))
    retention.set_rule(Rule(**BOTH), "tests", "Room.")
    retention.run_now()
    last = wait_for(lambda: not (state := retention.state()).running and state.last_run)
    assert last.moved.get("originals", 0) == expected.originals.count
    return last.moved


@pytest.mark.parametrize("is_away", [False, True])
def test_a_repeat_is_stored_once_and_a_new_measurement_too(watched, monkeypatch, shelf, is_away):
    table = HEADING + row("a", apple(1)) + row("b", apple(2))
    watched.write("day.csv", table)
    watched.write("one.csv", two_columns(AXIS, apple(3)), then=20)
    age_everything(monkeypatch)
    assert archive(watched) == {"originals": 2, "spectra": 3}
    for file in shelf.iterdir() if is_away else ():
        file.unlink()

    watched.write("copy/one.csv", two_columns(AXIS, apple(3)))
    watched.write("one.txt", two_columns(AXIS[::-1], apple(3)[::-1]), then=20)
    watched.write("rounded.csv", HEADING + row("a", apple(1), 5) + row("b", apple(2), 5), then=20)
    assert len(watched.results()) == 3
    watched.write("day.csv", grown := table + row("c", apple(4)), then=20)
    watched.write("one.csv", two_columns(AXIS, apple(5)), then=20)
    assert watched.samples()[3:] == ["c", "one"]
    assert not watched.listed()
    assert watched.original(watched.results()[3]) == grown


def test_the_states_that_a_young_table_builds_on_stay(watched, monkeypatch):
    states = [HEADING + b"".join(row(f"s{n}", apple(n)) for n in range(count)) for count in (3, 4, 5, 6)]
    for state in states[:2]:
        watched.write("day.csv", state, then=5)
    age_everything(monkeypatch)
    watched.write("day.csv", states[2], then=5)
    assert archive(watched) == {"spectra": 4}
    assert watched.service.retention.preview(Rule(**BOTH)).originals.staying == {"built_on": 2}

    age_everything(monkeypatch)
    assert archive(watched) == {"originals": 3, "spectra": 1}
    watched.write("day.csv", states[3], then=5)
    assert [watched.original(result) for result in watched.results()[2:]] == states
    with watched.service.database.read() as connection:
        [whole] = connection.scalars(
            originals.originals.select().with_only_columns(originals.originals.c.size)
        )
    assert whole == len(states[3])
