"""Reference values in data sets."""

import sqlalchemy as sa
from alembic import op

revision = "012"
down_revision = "011"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("quantities", sa.JSON))
    for name in ("quantities", "read_quantities"):
        op.add_column("dataset_members", sa.Column(name, sa.JSON))
