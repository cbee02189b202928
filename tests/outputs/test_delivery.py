"""Cursors, order, outages, replicas and restores, through a webhook."""

import itertools
import ssl
import threading

import pytest

from specsort.backup.restoring import restore
from specsort.doctor import examine
from specsort.errors import ConflictError
from specsort.outputs.outputs import Outputs
from specsort.settings import Settings
from specsort.store import leases, outputs, owners
from tests.outputs.station import ids, station
from tests.receivers import Receiver, firsts
from tests.serving import wait_for
from tests.support import run_cli


def test_a_new_output_begins_now_and_then_misses_nothing_across_restarts(tmp_path, receiver):
    with station(tmp_path) as service:
        service.measure(2)
    with station(tmp_path, out=receiver.table) as service:
        first = service.measure(3)
        service.settled()
        assert receiver.events == service.feed()[2:]
        receiver.stop()
        waiting = service.measure(2)
        state = service.failing("Connection refused")
        assert (state.backlog, state.next_event.id) == (2, waiting[0])
        assert outputs.results_sent_through(service.database) == 5
    with station(tmp_path) as service:
        waiting += service.measure()
        assert outputs.results_sent_through(service.database) is None
    receiver.start()
    with station(tmp_path, out=receiver.table) as service:
        assert "Connection refused" in service.settled().last_error
    assert ids(receiver.events) == first + waiting


def test_refusals_are_retried_in_order_with_longer_pauses_and_no_redirect(tmp_path, receiver):
    answers = iter([204, 500, 307, None, 429])
    receiver.answer = lambda _: next(answers, 200)
    with station(tmp_path, out=receiver.table) as service:
        made = service.measure(3)
        assert "429 Too Many Requests" in service.settled().last_error
    assert ids(receiver.events) == made
    assert [event["id"] for _, event in receiver.attempts] == [made[0], *[made[1]] * 5, made[2]]
    pauses = [later - earlier for (earlier, _), (later, _) in itertools.pairwise(receiver.attempts[1:6])]
    assert all(pause >= 0.04 * 2**number for number, pause in enumerate(pauses))


def test_a_receiver_that_hangs_holds_up_neither_measuring_nor_another_output(tmp_path, receiver):
    release = threading.Event()
    receiver.answer = lambda _: release.wait(60) and 204
    files = {"kind": "folder", "folder": tmp_path / "out", "types": ["result"]}
    with station(tmp_path / "data", out=receiver.table, files=files) as service:
        made = service.measure()
        wait_for(lambda: receiver.attempts)
        made += service.measure(4)
        service.settled("files")
        assert (len(list(files["folder"].iterdir())), service.outputs.state("out").backlog) == (5, 5)
        release.set()
        service.settled()
    assert ids(receiver.events) == made


def test_a_replay_goes_back_but_never_past_what_waits_and_a_skip_passes_one_event(tmp_path, receiver):
    with station(tmp_path, out=receiver.table) as service:
        made = [*service.measure(), *service.measure(), *service.measure()]
        service.settled()
        service.outputs.replay("out", service.feed()[1]["created_at"], "ann", None)
        service.settled()
        assert receiver.events == service.feed() + service.feed()[1:]
        receiver.events.clear()
        receiver.answer = lambda _: 422
        made = [*service.measure(), *service.measure(), *service.measure()]
        service.failing("422")
        assert service.outputs.replay("out", service.feed()[-1]["created_at"], "ann", None).backlog == 3
        receiver.answer = lambda event: 422 if event["id"] == made[0] else 204
        with pytest.raises(ConflictError, match="not stuck at that"):
            service.outputs.skip("out", made[1], "ann", "wrong one")
        service.outputs.skip("out", made[0], "ann", "entered by hand")
        with pytest.raises(ConflictError, match="not stuck at that"):
            service.outputs.skip("out", made[0], "ann", "a second click")
        service.settled()
        with pytest.raises(ConflictError, match="no events"):
            service.outputs.replay("out", "2999-01-01T00:00:00.000000Z", "ann", None)
    assert ids(receiver.events) == made[1:]


def test_one_replica_sends_and_the_other_goes_on_where_it_stopped(tmp_path, postgres, receiver):
    url = postgres.new_database()
    with station(tmp_path / "a", url, out=receiver.table) as first:
        made = first.measure()
        first.settled()
        with station(tmp_path / "b", url, out=receiver.table) as second:
            for service in (second, first) * 3:
                made += service.measure(2)
            second.settled()
            assert not second.outputs._couriers
            second.outputs.replay("out", second.feed()[-1]["created_at"], "ann", None)
            made += made[-2:]
            second.settled()
            first.outputs.close()
            made += second.measure(2)
            second.settled()
    assert ids(receiver.events) == made


def test_a_replica_that_has_lost_its_lease_stops_sending(tmp_path, receiver, monkeypatch):
    monkeypatch.setattr(leases, "SILENT_TURNS", 10**6)
    with station(tmp_path, out=receiver.table) as service:
        [courier] = wait_for(lambda: list(service.outputs._couriers.values()))
        wait_for(courier.is_alive)
        with service.database.write() as connection:
            owners.hold(connection, "output:out", seat="b", run="b", name="b", beat=1, report={})
        wait_for(lambda: not courier.is_alive())
        made = service.measure()
        assert service.outputs.state("out").backlog == 1 and not receiver.events
        monkeypatch.setattr(leases, "SILENT_TURNS", 2)
        service.settled()
    assert ids(receiver.events) == made


def test_a_restored_copy_sends_nothing_until_it_is_resumed_and_then_all(tmp_path, receiver, monkeypatch):
    with station(tmp_path / "data", out=receiver.table) as service:
        service.measure(2)
        service.settled()
        receiver.answer = lambda _: 503
        waiting = service.measure(2)
        service.failing()
        assert run_cli("backup", tmp_path / "backup.zip", "--data-dir", tmp_path / "data") == 0
        receiver.answer = lambda _: 204
        service.measure(5)
        service.settled()
    receiver.events.clear()
    restore(Settings(data_dir=tmp_path / "restored"), tmp_path / "backup.zip", "ann")
    turns, take_turn = [], Outputs._take_turn
    monkeypatch.setattr(Outputs, "_take_turn", lambda *given: turns.append(take_turn(*given)))
    with station(tmp_path / "restored", out=receiver.table) as service:
        new = service.measure(2)
        wait_for(lambda: turns)
        paused = service.outputs.state("out")
        assert (paused.status, paused.backlog, service.outputs._couriers) == ("paused", 4, {})
        finding = dict(examine(service.settings))["output out"]
        assert finding.level == "problem" and "specsort resume" in finding.text
        assert receiver.events == [] and run_cli("resume", "--data-dir", tmp_path / "restored") == 0
        service.settled()
    assert ids(firsts(receiver.events)) == waiting + new


def test_a_webhook_checks_the_certificate(tmp_path, certificates):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificates[1])
    with Receiver(context) as receiver:
        with station(tmp_path, out=receiver.table | {"ca": certificates[0]}, doubt=receiver.table) as service:
            made = service.measure()
            service.settled()
            service.failing("is not trusted", "doubt")
        assert ids(receiver.events) == made
