"""Originals compressed and apart. They and a spectrum's values may be taken out, but never changed.

No row is rewritten here, so a large database is ready soon. The running service moves the old originals.
"""

import sqlalchemy as sa
from alembic import op

from specsort_migrations.operations import text

revision = "016"
down_revision = "015"


def upgrade() -> None:
    op.create_table(
        "originals",
        text("arrival_id", primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("values_at", sa.Integer),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    old = sa.text("original IS NOT NULL")
    op.create_index("ix_arrivals_uncompressed", "arrivals", ["id"], sqlite_where=old, postgresql_where=old)
    _allow_emptying("arrivals", "original")
    _allow_emptying("spectra", "y")
    refusal = "an original is never changed"
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE TRIGGER originals_no_update BEFORE UPDATE ON originals "
            f"BEGIN SELECT RAISE(ABORT, '{refusal}'); END"
        )
    else:
        op.execute("ALTER TABLE originals ALTER content SET STORAGE EXTERNAL")
        op.execute(
            "CREATE FUNCTION originals_refuse() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{refusal}'; END $$"
        )
        op.execute("CREATE TRIGGER no_update BEFORE UPDATE ON originals EXECUTE FUNCTION originals_refuse()")


def _allow_emptying(table: str, column: str) -> None:
    names = [each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)]
    others = ", ".join(f'"{name}"' for name in names if name != column)
    filled = f"WHEN (length(NEW.{column}) > 0)"
    if op.get_bind().dialect.name == "sqlite":
        refuse = f"BEGIN SELECT RAISE(ABORT, 'rows of {table} are only ever added'); END"
        op.execute(f"DROP TRIGGER {table}_no_update")
        op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE OF {others} ON {table} {refuse}")
        op.execute(f"CREATE TRIGGER {table}_no_refill BEFORE UPDATE OF {column} ON {table} {filled} {refuse}")
    else:
        refuse = f"EXECUTE FUNCTION {table}_refuse()"
        op.execute(f"DROP TRIGGER append_only ON {table}")
        op.execute(
            f"CREATE TRIGGER append_only BEFORE UPDATE OF {others} OR DELETE OR TRUNCATE ON {table} {refuse}"
        )
        op.execute(
            f"CREATE TRIGGER no_refill BEFORE UPDATE OF {column} ON {table} FOR EACH ROW {filled} {refuse}"
        )
