"""Data sets, and what each holds now. They take over the labels in force."""

import hashlib
import unicodedata

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "010"
down_revision = "009"

_AT_ONCE = 200
_IN_FORCE = sa.text(
    "SELECT labels.seq, dataset, spectrum_id, label, actor, labels.created_at, reason, axis_id, y, "
    "COALESCE(labels.sample, NULLIF(spectra.sample, ''), spectra.id) AS sample "
    "FROM labels JOIN spectra ON spectra.id = labels.spectrum_id "
    "WHERE labels.seq > :after AND NOT EXISTS (SELECT 1 FROM labels later WHERE later.seq > labels.seq "
    "AND later.dataset = labels.dataset AND later.spectrum_id = labels.spectrum_id) "
    "ORDER BY labels.seq LIMIT :most"
)


def upgrade() -> None:
    op.create_table(
        "datasets",
        text("name", primary_key=True),
        text("archived_at", optional=True),
        *(sa.Column(name, sa.JSON) for name in ("counts", "last_training")),
    )
    op.execute("INSERT INTO datasets (name) SELECT DISTINCT dataset FROM labels")
    members = op.create_table(
        "dataset_members",
        text("dataset", primary_key=True),
        text("spectrum_id", sa.ForeignKey("spectra.id"), primary_key=True),
        sa.Column("seq", sa.BigInteger, nullable=False, index=True),
        *(text(name) for name in ("digest", "sample", "actor", "created_at")),
        *(text(name, optional=True) for name in ("label", "excluded", "reason", "read_label", "read_sample")),
        sa.Index("ix_dataset_members_order", "dataset", "seq"),
        sa.Index("ix_dataset_members_digest", "dataset", "digest"),
        sa.Index("ix_dataset_members_sample", "dataset", "sample", "label"),
    )
    connection, after, spellings = op.get_bind(), 0, dict[tuple[str, str], str]()
    while rows := connection.execute(_IN_FORCE, {"after": after, "most": _AT_ONCE}).all():
        after, new = rows[-1].seq, [row._asdict() for row in rows]
        for row in new:
            row["digest"] = hashlib.sha256(row.pop("axis_id").encode() + row.pop("y")).hexdigest()[:32]
            if label := row["label"]:
                key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
                row["label"] = spellings.setdefault((row["dataset"], key), label)
        connection.execute(members.insert(), new)
