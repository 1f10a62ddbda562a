"""What is described of a row that an ORM has loaded."""

from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import orm

from forge.project.guest.differential.description import World
from forge.project.guest.differential.observation import state_of


class Base(orm.DeclarativeBase):
    pass


class Node(Base):
    __tablename__ = "nodes"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    parent: orm.Mapped[int | None] = orm.mapped_column(sa.ForeignKey("nodes.id"))
    children: orm.WriteOnlyMapped["Node"] = orm.relationship()


def test_a_row_is_described_with_its_pending_changes_and_without_its_mapping():
    engine, world = sa.create_engine("sqlite://"), World([str(Path(__file__).parent)])
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(row := Node(id=1))
        session.flush()
        before = state_of(world, "self", row)
        row.children.add(Node(id=2))
        assert state_of(world, "self", row).parts != before.parts
    assert before.parts["self.id"] == "1"
    assert len("".join(before.parts.values())) < 1000
    engine.dispose()
