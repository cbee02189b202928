"""Original files and values, compressed."""

revision = "016"
down_revision = "015"


def upgrade() -> None:
    pass
