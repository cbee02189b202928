"""Replicates that people attach and detach, the sketches that tell a measurement again, and restores."""

import numpy as np
import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "009"
down_revision = "008"

_AT_ONCE = 200
_IN_USE = sa.text(
    "SELECT results.seq, results.id, spectra.y FROM results JOIN spectra ON spectra.id = results.spectrum_id "
    "WHERE results.seq > :after AND CAST(details AS TEXT) NOT LIKE '%\"capture_id\":%' "
    "AND (CAST(details AS TEXT) LIKE '%\"sample_id\":%' OR CAST(details AS TEXT) LIKE '%\"hold\":%') "
    "ORDER BY results.seq LIMIT :most"
)


def upgrade() -> None:
    op.create_table(
        "moved_results",
        sa.Column("result_seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("belonging", sa.JSON, nullable=False),
        *(text(name, optional=True, index=True) for name in ("sample_key", "lot_key")),
    )
    op.add_column("keys", text("waiting_since", optional=True))
    op.create_table(
        "cursor_jumps",
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("after_seq", sa.BigInteger, nullable=False),
    )
    sketches = op.create_table(
        "sketches",
        text("result_id", primary_key=True),
        sa.Column("level", sa.Double, nullable=False, index=True),
        sa.Column("quantiles", sa.LargeBinary, nullable=False),
    )
    connection, after = op.get_bind(), 0
    while rows := connection.execute(_IN_USE, {"after": after, "most": _AT_ONCE}).all():
        after = rows[-1].seq
        if new := [{"result_id": row.id, **sketch} for row in rows if (sketch := _sketch(row.y))]:
            connection.execute(sketches.insert(), new)


def _sketch(packed: bytes) -> dict[str, object] | None:
    y = np.frombuffer(packed, "<f8")
    y = np.sort(y[np.abs(y) < 1e30])
    if not len(y) or y[0] == y[-1]:
        return None
    quantiles = y[np.linspace(0, len(y) - 1, 64).astype(int)]
    return {"level": float(quantiles.mean()), "quantiles": quantiles.astype("<f4").tobytes()}
