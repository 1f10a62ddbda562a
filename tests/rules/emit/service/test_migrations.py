"""From one version of the rules to the next, with the rows kept."""

import pytest
import sqlalchemy as sa

from forge.core.errors import BlockedError
from forge.rules import emit
from forge.rules.load import load
from support.services import build, python

FIRST = """MODULE notes
ENTITY books: Book(id: int AUTO, title: str, shelf: str | None, old: int)
ENTITY notes: Note(id: int, book: int REFERENCES books CASCADE)
I1: INVARIANT all(b.old >= 0 for b in books.values())
OPERATION size() -> int
  ROUTE GET /size
  R1: ALWAYS result == len(books)
"""
GROWN = (
    FIRST.replace(
        "title: str, shelf: str | None, old: int",
        "title: str UNIQUE, old: int, shelf: str = 'top', "
        "tags: list[str] = ['new'], price: Decimal = Decimal('1.50'), owner: str | None = None REFERENCES people",
    )
    .replace("I1:", "ENTITY people: Person(name: str, favourite: int | None REFERENCES books)\nI1:")
    .replace(">= 0", ">= 1")
)


def test_a_migration_keeps_the_rows_and_leads_to_the_new_schema(tmp_path, url):
    project, engine = build(tmp_path / "notes", load(GROWN), load(FIRST)), sa.create_engine(url)
    python(project, "-m", "alembic", "upgrade", "0001", DATABASE_URL=url)
    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO books (title, old) VALUES ('a', 1), ('b', 2)")
        connection.exec_driver_sql("INSERT INTO notes (id, book) VALUES (1, 1)")
        connection.exec_driver_sql("DELETE FROM books WHERE id = 2")
    script = """
from alembic import command, config
from notes.app import database
from notes.schema import BOOKS, NOTES
command.upgrade(config.Config("alembic.ini"), "head")
command.check(config.Config("alembic.ini"))
print(database.write(lambda db: (*db.table(BOOKS).rows(), len(db.table(NOTES)), db.new_key(BOOKS))))
print(database.write(lambda db: (db.table(BOOKS).pop(1).id, len(db.table(NOTES)))))
"""
    book = "Book(id=1, title='a', old=1, shelf='top', tags=['new'], price=Decimal('1.50'), owner=None)"
    assert python(project, "-c", script, DATABASE_URL=url).splitlines()[-2:] == [f"({book}, 1, 3)", "(1, 0)"]
    with pytest.raises(sa.exc.IntegrityError, match="ck_books_i1"), engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO books (title, old, shelf, tags, price) VALUES ('c', 0, '', '[]', 1)")
    engine.dispose()


@pytest.mark.parametrize(
    ("new", "losses"),
    [
        (GROWN, []),
        (FIRST.replace(" shelf: str | None,", ""), ["Every value of `books.shelf` is deleted."]),
        (FIRST.replace("ENTITY notes", "# "), ["Every row of `notes` is deleted."]),
        (
            FIRST.replace("shelf: str", "shelf: int"),
            ["Every value of `books.shelf` is replaced, because its type changes."],
        ),
    ],
)
def test_what_a_migration_destroys_is_said(new, losses):
    assert list(emit.migration(load(FIRST), load(new), 2).losses) == losses


def test_rules_that_leave_the_tables_alone_need_no_migration():
    assert emit.migration(load(FIRST), load(FIRST.replace("len(books)", "len(notes)")), 2) is None


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("old: int)", "old: int, pages: int)", "need a value for `pages`"),
        ("CASCADE)", "CASCADE) KEY id, book", "key of"),
    ],
)
def test_rows_that_cannot_be_carried_over_block(old, new, words):
    with pytest.raises(BlockedError, match=words):
        emit.migration(load(FIRST), load(FIRST.replace(old, new)), 2)
