"""Originals and values are stored small, come back bit for bit, and leave their space to new ones."""

import io
import json
from unittest.mock import Mock

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from specsort.errors import NotFoundError
from specsort.ingest import Arrival
from specsort.service import Service
from specsort.settings import Settings
from specsort.store import compression, originals, results, sizes, spectra
from specsort.store.database import Database
from specsort_models.spectra import Spectra
from tests.ops import released
from tests.serving import AXIS, fruit, two_columns


@given(st.lists(st.binary(min_size=8, max_size=8), max_size=8), st.integers(1, 200))
def test_any_values_come_back_bit_for_bit(values, repeats):
    packed = b"".join(values) * repeats
    stored = compression.compress_values(packed, try_decimals=repeats % 2)
    assert compression.decompress_values(stored) == packed and len(stored) <= len(packed) + 1


@pytest.mark.parametrize("odd", [None, -0.0, np.nan, -np.inf, 1e300, 9e18, 1 / 3, 5e-324])
@pytest.mark.parametrize("decimals", [0, 6, 12])
def test_values_from_text_shrink_most_and_an_odd_one_among_them_survives(decimals, odd):
    y = np.array([float(f"{value:.{decimals}f}") for value in 100 * fruit().y[0] - 100])
    y[1] = y[1] if odd is None else odd
    stored = compression.compress_values(y.tobytes(), try_decimals=True)
    assert compression.decompress_values(stored) == y.tobytes()
    assert odd is not None or decimals > 6 or len(stored) < 0.5 * y.nbytes


def test_an_axis_whose_commit_failed_is_stored_with_the_next(tmp_path, monkeypatch):
    with Service(Settings(data_dir=tmp_path)) as service:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(results, "to_row", lambda *_: 1 / 0)
            service.ingest(Arrival([fruit()[0]], None))
        [result] = service.ingest(Arrival([fruit()[0]], None))
        assert spectra.get(service.database, result["spectrum_id"]).x == AXIS.tobytes()


def test_originals_come_back_and_can_be_taken_out_but_not_changed(tmp_path, database_url):
    part, npy = fruit(), io.BytesIO()
    np.save(npy, part.y)
    text, other_start = two_columns(AXIS, part.y[0]), npy.getvalue()[:200] + part.y[-1].tobytes()
    body = json.dumps({"y": part.y.tolist()}).encode()
    with Service(Settings(data_dir=tmp_path, database_url=database_url)) as service:
        database, ids = service.database, {}
        for content in (npy.getvalue(), text, body, other_start, b""):
            ids[content] = service.ingest(Arrival([part], None, original=content))[-1]["spectrum_id"]
        assert [originals.of_spectrum(database, id_)[1] for id_ in ids.values()] == list(ids)
        with database.read() as connection:
            stored = {row.size: len(row.content) for row in connection.execute(originals.originals.select())}
        assert stored[len(npy.getvalue())] < 128
        assert stored[len(text)] < 0.6 * len(text) and stored[len(body)] < 0.6 * len(body)

        for change in (
            "UPDATE originals SET size = 1",
            "UPDATE arrivals SET original = 'a'",
            "UPDATE arrivals SET actor = NULL",
            "UPDATE spectra SET y = 'abcdefgh'",
            "UPDATE spectra SET y = '', sample = 'other'",
            "DELETE FROM spectra",
        ):
            with pytest.raises(sa.exc.IntegrityError), database.write() as connection:
                connection.exec_driver_sql(change)

        with database.write() as connection:
            originals.remove(connection, [spectra.get(connection, ids[text]).arrival_id])
        with pytest.raises(NotFoundError, match="no original"):
            originals.of_spectrum(database, ids[text])
        assert spectra.get(database, ids[text]).y == part.y[-1].tobytes()


def test_sqlite_reuses_the_space_of_what_was_taken_out(tmp_path):
    """Also that of rows small enough to share a page, and of those that an earlier release stored."""
    database = Database(tmp_path / "specsort.db")
    released.lay_down(database, 400, 400)
    database.close()
    noise = np.random.default_rng(0).normal(size=(400, 400))
    with Service(Settings(data_dir=tmp_path)) as service:
        service.ingest(Arrival([Spectra(np.arange(400.0), noise)], None))
        before = sizes.of(service.database)
        with service.database.write() as connection:
            held = sa.func.length(spectra.spectra.c.y), sa.func.length(spectra.arrivals.c.original)
            removed = sum(connection.scalar(sa.select(sa.func.sum(length))) for length in held)
            originals.remove(connection, connection.scalars(sa.select(spectra.arrivals.c.id)).all())
            spectra.remove_values(connection, connection.scalars(sa.select(spectra.spectra.c.id)).all())
        assert sizes.of(service.database).reusable - before.reusable > 0.9 * removed


def test_an_instruments_values_are_compressed_once(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "compress_values", spy := Mock(wraps=compression.compress_values))
    with Service(Settings(data_dir=tmp_path)) as service:
        service.ingest(Arrival([fruit()[:3]], None, instrument="bench"))
    assert spy.call_count == 3


def test_an_array_comes_back_whatever_order_the_database_gives_its_ids(tmp_path, postgres, monkeypatch):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute(
            "CREATE DATABASE danish TEMPLATE template0 ENCODING UTF8 LOCALE_PROVIDER icu ICU_LOCALE 'da'"
        )
    monkeypatch.setattr("specsort.ingest.ingest.new_id", iter(["a9", "aa", "ab"]).__next__)
    np.save(npy := io.BytesIO(), (part := fruit()[:2]).y)
    with Service(Settings(data_dir=tmp_path, database_url=postgres.url("danish"))) as service:
        service.ingest(Arrival([part], None, original=npy.getvalue()))
        assert originals.of_spectrum(service.database, "aa")[1] == npy.getvalue()
