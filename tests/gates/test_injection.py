import pytest

from support.gates import commit, run_gate
from support.static import awkward_files, blocking, planted, project, suppressed

FILES = awkward_files("def run(text):\n    return eval(text)  # <- B307\n") | {
    "src/shop/names.py": """
        import enum
        import os

        TABLE = "users"
        CHOSEN = os.environ["TABLE"]
        FIND = "SELECT * FROM users WHERE name = '%s'"

        SCHEMA = "main"
        SORTS = ["id"]

        class Order(enum.Enum):
            UP = "ASC"

        def marks(items):
            return ", ".join("?" for _ in items)

        def quoted(text):
            return f"'{text}'"

        def run(db, statement, values=()):
            return db.execute(statement, values)
    """,
    "src/shop/injected.py": r"""
        import re
        import sys
        from dataclasses import dataclass
        from string import Template

        import sqlalchemy as sa
        from flask import request

        from . import names
        from .names import CHOSEN, quoted

        FILTERS = []
        COUNT = "SELECT count(*) FROM {}"

        def each_way(db, name, number: int, **columns):
            db.execute(f"SELECT * FROM users WHERE name = '{name}'")  # <- B608
            db.execute("select * from users where name = '" + name.strip() + "'")  # <- B608
            db.execute("DELETE FROM users WHERE id = %d AND name = '%s'" % (1, name))  # <- B608
            db.execute("UPDATE users SET name = '{0}'".format(name))  # <- B608
            db.execute(" ".join(["drop table", name]))  # <- B608
            db.execute(f"with found(id) as (select {name}) table found")  # <- B608
            db.execute(f"with pytest.raises({name}):")
            db.execute(Template("PRAGMA table_info($table)").substitute(table=name))  # <- B608
            db.execute("SELECT * FROM users WHERE name = '@'".replace("@", name))  # <- B608
            db.execute(f"SELECT * FROM users LIMIT {number}")  # <- B608
            db.execute(names.FIND % name)  # <- B608
            db.execute(f"INSERT INTO users ({', '.join(columns)}) VALUES (?)", [1])  # <- B608
            db.execute("SELECT * FROM users WHERE name = " + quoted(name))  # <- B608
            db.execute(f"SELECT * FROM {CHOSEN}")  # <- B608
            db.execute(f"SELECT * FROM {sys.argv[1]}")  # <- B608
            db.execute(f"SELECT * FROM {request.args.get('table')}")  # <- B608
            db.query(User).filter(sa.text(f"name = '{name}'"))  # <- B608
            db.query(User).order_by(sa.text(name))  # <- B608
            db.extra(where=[f"name = '{name}'"])  # <- B608
            names.run(db, f"vacuum into '{name}'")  # <- B608
            db.execute(f"SELECT * FROM {name}")  # nosec B608  # <~ B608
            db.execute(f"-- newest\nselect a from t where b = {name}")  # <- B608
            return COUNT.format(name)  # <- B608

        async def in_steps(db, name, order):
            query = "SELECT * FROM users WHERE 1 = 1"
            if name:
                query += f" AND name = '{name}'"  # <- B608
            query += " ORDER BY id"
            clauses = ["1 = 1"]
            _add_clause(clauses, order)
            await db.fetch(query)
            await db.fetch("SELECT * FROM users WHERE " + " AND ".join(clauses))

        def _add_clause(clauses, text):
            clauses.append(f"kind = '{text}'")  # <- B608

        def badly_checked(db, a, b, c, d, allowed):
            if a not in ("id", "name"):
                print("unknown")
            if b not in allowed or not re.match(r"\w+", c):
                raise ValueError
            if d in ("id", "name") or allowed:
                db.execute(f"SELECT {d} FROM users")  # <- B608
            db.execute(f"SELECT {a} FROM users")  # <- B608
            db.execute(f"SELECT {b} FROM users")  # <- B608
            db.execute(f"SELECT {c} FROM users")  # <- B608
            db.execute(f"SELECT {({'a': 'id'}).get(a, a)} FROM users")  # <- B608

        def only_keys_checked(db, row):
            for key in row:
                if key not in ("id", "name"):
                    raise ValueError
            db.execute("UPDATE users SET " + ", ".join(f"{key} = ?" for key in row), list(row.values()))
            db.execute("UPDATE users SET " + ", ".join(f"{key} = '{text}'" for key, text in row.items()))  # <- B608

        def later_rounds(db, rows):
            table = "users"
            for row in rows:
                db.execute(f"SELECT * FROM {table}")  # <- B608
                table = row

        def indirectly(db, text):
            first, groups = ["id"], {"all": []}
            second = first
            second.append(text)
            groups["all"].append(text)
            db.execute(f"SELECT {', '.join(first)} FROM users")  # <- B608
            db.execute(f"SELECT {', '.join(groups['all'])} FROM users")  # <- B608
            db.execute(f"SELECT {', '.join(map(lambda each: text, 'ab'))} FROM users")  # <- B608
            db.execute(f"SELECT * FROM {names.SCHEMA}.users")  # <- B608
            db.execute(f"SELECT * FROM users ORDER BY {names.SORTS[-1]}")  # <- B608

        def remember(text):
            names.SCHEMA = text
            names.SORTS.append(text)
            FILTERS.append(text)

        def _count(db, table):
            return db.execute(f"SELECT count(*) FROM {table}")  # <- B608

        def totals(db, table):
            db.execute("SELECT * FROM users WHERE " + " AND ".join(FILTERS))  # <- B608
            return _count(db, "users"), _count(db, table)

        class Store:
            def __init__(self, table):
                self.table = table

            def clear(self):
                self.db.execute(f"DELETE FROM {self.table}")  # <- B608

        @dataclass
        class Search:
            order: str = "id"

            def text(self):
                return f"SELECT * FROM users ORDER BY {self.order}"  # <- B608
    """,
    "src/shop/parameterised.py": r"""
        import logging
        import re
        from typing import LiteralString

        from psycopg import sql

        from . import names
        from .names import TABLE, Order, marks

        COLUMNS = {"newest": "created DESC", "name": "name"}
        _WORD = re.compile(r"^[a-z_]\w*$")

        def each_way(db, name, ids, order: Order, piece: LiteralString):
            db.execute(f"SELECT * FROM {TABLE} JOIN {names.TABLE.upper()} WHERE name = ?", (f"%{name}%",))
            db.execute(f"SELECT * FROM users WHERE id IN ({','.join('?' * len(ids))})", ids)
            db.execute("SELECT * FROM users WHERE id IN (%s)" % marks(ids), ids)
            db.execute(f"SELECT * FROM users ORDER BY {COLUMNS[name]}, {COLUMNS.get(name, 'id')} {order.value}")
            db.execute(f"SELECT * FROM users ORDER BY id {'DESC' if name else 'ASC'} LIMIT {int(name)}, {ids:d}")
            db.execute("SELECT * FROM users LIMIT %d" % name)
            db.execute(f"SELECT * FROM {ids.__tablename__} WHERE {piece}")
            db.execute(sql.SQL("SELECT * FROM {}").format(sql.Identifier(name)))
            db.execute('SELECT * FROM "' + name.replace('"', '""') + '"')
            db.execute(f"SELECT * FROM users WHERE id IN ({','.join(map(str, map(int, ids)))}) LIMIT {min(name, 9)}")
            db.execute("UPDATE users SET " + ", ".join(map(lambda key: f"{key} = ?", ids.model_dump())))
            db.execute(name + ";")
            ids.execute(f"restart {name}")
            logging.info(f"SELECT * FROM {name} failed")
            match name:
                case "users" | "orders":
                    db.execute(f"DELETE FROM {name}")
            for table in ("users", "orders"):
                names.run(db, f"DELETE FROM {table} WHERE id = ?", [name])
            return f"Select a file from {name}", f"Update {name} and set it aside"

        def _conditions(name, age):
            clauses, values = [], []
            for column, value in {"name": name, "age": age}.items():
                if value is not None:
                    clauses.append(f"{column} = ?")
                    values.append(value)
            return " AND ".join(clauses), values

        def search(db, name, age):
            where, values = _conditions(name, age)
            row = {"name": name}
            row["age"] = age
            db.execute(f"INSERT INTO users ({', '.join(row)}) VALUES ({marks(row)})", list(row.values()))
            return db.execute(f"SELECT * FROM users WHERE {where}", values)

        def _require_known(column):
            if column not in COLUMNS:
                raise ValueError(column)

        def checked(db, a, b, c, d, e, f, g, h, i):
            if a not in COLUMNS or not _WORD.match(b):
                raise ValueError
            if c.upper() not in ("ASC", "DESC"):
                c = "ASC"
            d = int(d)
            _require_known(e)
            for column in f:
                if not column.isidentifier():
                    raise ValueError
            unknown = set(g) - COLUMNS.keys()
            if unknown or not all(each in COLUMNS for each in i):
                raise ValueError
            wanted = [column for column in h if column in COLUMNS]
            db.execute(f"SELECT {a}, {b}, {e}, {', '.join([*f, *g, *i, *wanted])} FROM t ORDER BY id {c} LIMIT {d}")

        class Store:
            table = "things"

            def __init__(self, db):
                self.db, self.key = db, "id"

            def _select(self, where, *values):
                return self.db.execute(f"SELECT * FROM {self.table} WHERE {where} ORDER BY {self.key}", values)

            def named(self, name):
                return self._select("name = ?", name)

        class Users(Store):
            table = TABLE

        class Menu:
            def __init__(self, select):
                self._select = select

            def choose(self, name):
                return self._select(name)
    """,
    "src/shop/loaded.py": """
        import base64
        import builtins
        import pickle as codec
        from marshal import loads
        from pathlib import Path

        import joblib
        import yaml

        class Plain(codec.Unpickler): ...

        def each_way(text, connection, loader):
            Plain(connection).load()  # <- B301
            eval(text)  # <- B307
            builtins.eval(f"1 + {input()}")  # <- B307
            list(map(eval, text.split()))  # <- B307
            exec(compile(text, "<given>", "exec"), {})  # <- B102
            exec(Path("/etc/shop.py").read_text())  # <- B102
            exec((Path(__file__).parent / text).read_text())  # <- B102
            codec.loads(base64.b64decode(connection.recv(100)))  # <- B301
            with open(text, "rb") as file:
                codec.Unpickler(file).load()  # <- B301
            joblib.load(text)  # <- B301
            loads(text)  # <- B302
            yaml.load(text)  # <- B506
            yaml.load(stream=text, Loader=yaml.FullLoader)  # <- B506
            yaml.load_all(text, loader)  # <- B506
            yaml.unsafe_load(text)  # <- B506
            run = exec
            run(text)  # <- B102
            eval(text)  # nosec B307  # <~ B307
    """,
    "src/shop/constant.py": """
        import ast
        import pickle
        from importlib import resources
        from pathlib import Path

        import yaml

        try:
            from yaml import CSafeLoader as Loader
        except ImportError:
            from yaml import SafeLoader as Loader

        FORMULAS = {"double": "2 * x"}
        EMPTY = b"N."

        class Strict(yaml.SafeLoader): ...

        class Limited(pickle.Unpickler):
            def find_class(self, module, name):
                raise ValueError

        def each_way(text, model):
            Limited(model).load()
            eval("1 + 1"), eval(FORMULAS[text], {"x": model}), model.eval(), ast.literal_eval(text)
            for name in ("a", "b"):
                exec(f"{name} = {len(text)}")
            exec((Path(__file__).parent / "names.py").read_text())
            with open("src/shop/names.py") as file:
                exec(file.read())
            pickle.loads(EMPTY), pickle.loads(pickle.dumps(model))
            pickle.loads(resources.files("shop").joinpath("table.pickle").read_bytes())
            yaml.load("a: 1", yaml.Loader), yaml.safe_load(text)
            yaml.load(text, Loader), yaml.load(text, Loader=Strict)

        def shadowed(eval, yaml, text):
            return eval(text), yaml.load(text)
    """,
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return project(tmp_path_factory.mktemp("injection"), FILES)


@pytest.fixture(scope="module")
def result(root):
    return run_gate("bandit", root)


def test_outside_data_blocks_and_the_program_s_own_text_does_not(root, result):
    assert blocking(result) == planted(root), result.reason
    assert not result.unchecked


def test_nosec_is_a_suppression(root, result):
    assert suppressed(result) == planted(root, "<~")


def test_a_fault_is_reported_once_and_names_its_source(result):
    [found] = [found for found in result.findings if found.path == "src/shop/marked.py"]
    assert found.message == "`eval` is given outside data: the argument `text` of `run`. (HIGH)"


def test_a_change_to_another_file_can_make_old_code_unsafe(tmp_path):
    query = 'from .names import TABLE\ndef clear(db):\n    db.execute(f"DELETE FROM {TABLE}")\n'
    commit(project(tmp_path, {"src/shop/query.py": query, "src/shop/names.py": 'TABLE = "users"\n'}))
    assert run_gate("bandit", tmp_path).status == "passed"
    project(tmp_path, {"src/shop/names.py": "TABLE = input()\n"})
    assert blocking(run_gate("bandit", tmp_path, base="main")) == {("src/shop/query.py", 3, "B608")}


def test_an_old_fault_excuses_no_new_one_in_the_same_statement(tmp_path):
    old = """
        def find(db, name, kind):
            clauses = [f"name = '{name}'"]
            db.execute("SELECT * FROM users WHERE " + " AND ".join(clauses))
    """
    commit(project(tmp_path, {"src/shop/query.py": old}))
    new = old.replace("db.execute", "clauses.append(f'kind = {kind}')\n            db.execute")
    project(tmp_path, {"src/shop/query.py": new})
    assert blocking(run_gate("bandit", tmp_path, base="main")) == {("src/shop/query.py", 3, "B608")}


def test_a_keyword_is_followed_in_a_call_that_unpacks_a_list(tmp_path):
    code = 'def _run(label, code="1"):\n    return eval(code)\ndef go(text):\n    return _run(*["x"], code=text)\n'
    project(tmp_path, {"src/shop/run.py": code})
    assert blocking(run_gate("bandit", tmp_path)) == {("src/shop/run.py", 2, "B307")}
