"""The training report of each model version that was trained in the service."""

import sqlalchemy as sa

from specsort.store.columns import Text, metadata
from specsort.store.database import reads
from specsort.store.models import versions

reports = sa.Table(
    "reports",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("html", Text, nullable=False),
    sa.ForeignKeyConstraint(["name", "version"], [versions.c.name, versions.c.version]),
)


def add(connection: sa.Connection, name: str, version: int, html: str) -> None:
    connection.execute(reports.insert().values(name=name, version=version, html=html))


@reads
def find(connection: sa.Connection, name: str, version: int) -> str | None:
    html: str | None = connection.scalar(sa.select(reports.c.html).filter_by(name=name, version=version))
    return html
