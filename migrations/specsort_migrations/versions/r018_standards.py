"""Standards, and the models moved with them."""

revision = "018"
down_revision = "017"


def upgrade() -> None:
    pass
