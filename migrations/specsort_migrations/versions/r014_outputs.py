"""Each output's place in the feed."""

revision = "014"
down_revision = "013"


def upgrade() -> None:
    pass
