"""Retention and archive files."""

revision = "017"
down_revision = "016"


def upgrade() -> None:
    pass
