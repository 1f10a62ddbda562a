"""The places where outside data would be run: as Python, as a pickle, as YAML tags or as SQL."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .....sandbox.guest.source import base_name
from ....guest.source import CheckedFile
from .program import Program
from .strings import literal, outline, parts

SQL = "B608"
_LOADERS = {
    "B307": r"builtins\.eval",
    "B102": r"builtins\.exec",
    "B301": r"(_?pickle|cPickle|cloudpickle|dill)\.(loads?|Unpickler)|jsonpickle\.(unpickler\.)?decode",
    "B302": r"marshal\.loads?",
    "B506": r"yaml\.(unsafe_|full_)?load(_all)?",
}
_FILE_LOADERS = re.compile(r"shelve\.open|joblib\.load|pandas\.read_pickle|numpy\.load|torch\.load")
_ONLY_WITH = {"numpy.load": ("allow_pickle", True), "torch.load": ("weights_only", False)}
_SAFE_YAML = re.compile(r"yaml\.(\w+\.)?C?(Safe|Base)Loader")

_TAKES_SQL = re.compile(
    r"execute(many|script|_sql|_batch|_values)|exec_driver_sql|read_sql(_query)?|copy_expert|RawSQL|mogrify"
)
_MAKES_SQL = re.compile(r"(sqlalchemy|sqlmodel)\.(\w+\.)*(text|literal_column|DDL)|psycopg2?\.sql\.SQL|peewee\.SQL")
_MAY_TAKE_SQL = re.compile(r"exec(ute\w*)?|query|raw|sql|prepare|fetch(row|val|_all|_one|_val)?|scalars?|run_query")
_CLAUSES = {"where", "filter", "order_by", "having", "group_by", "annotate"}
_STATEMENT_KEYWORDS = {"sql", "query", "statement", "operation", "raw_query", "text"}

_LEAD = r"(?:[\s(]|--[^\n]*+|/\*[^*]*+\*/)*+"
"""What may stand before a statement's first word."""
_NAME = r"""[\w{}%()."`\[\]$]+"""
_COLUMNS = r"(?:DISTINCT\s+)?(?:[^\s,]+(?:\s+AS\s+[^\s,]+)?\s*,\s*)*[^\s,]+(?:\s+AS\s+[^\s,]+)?"
_CHANGE = (
    rf"(?:INSERT(?:\s+OR\s+\w+)?|REPLACE)\s+INTO\s+{_NAME}\s*(?:\(|VALUES|SELECT)|UPDATE\s+{_NAME}\s+SET\s+(?:\S+\s*=|\{{)"
    rf"|DELETE\s+FROM\s+{_NAME}\s+WHERE\s"
)
_OBJECT = r"(?:DROP|ALTER|CREATE|TRUNCATE)\s+(?:\w+\s+){0,2}(?:TABLE|DATABASE|SCHEMA|INDEX|VIEW|USER|ROLE)\b"
_STATEMENT = re.compile(
    rf"(?s){_LEAD}(?:(?:WITH\s.*?)?SELECT\s.*?\sFROM\s|DELETE\s+FROM\s|{_OBJECT}"
    rf"|(?i:{_CHANGE}|SELECT\s+(?:\*\s+FROM\s|{_COLUMNS}\s+FROM\s+{_NAME}(?:\s+\w+)?\s+(?:WHERE\s+\S+\s*(?:[=<>]|LIKE|IN\b)|ORDER\s+BY|JOIN))))"
)
"""Text that is SQL wherever it goes. `Select a file from {}` is not."""
_WITH = r"with(?=\s+(?:recursive\b|\{|[^\s(]+\s*(?:\([^()]*\)\s*)?as\s*(?:[({]|$|not\b|materialized\b)))"
"""The start of a common table expression, and not of a sentence or of Python's statement."""
_LIKE_SQL = re.compile(
    rf"(?i:^{_LEAD}(?:select|insert|update|delete\s+from|replace\s+into|merge\s+into|{_WITH}|pragma|truncate|attach|grant"
    rf"|revoke|explain|vacuum|savepoint|call|{_OBJECT}|set\s+(?:search_path|role|local|session|\w+\s*=)|where|order\s+by)\b)"
    r"|\b(?:WHERE|ORDER BY|GROUP BY|LIMIT|VALUES|FROM|SHOW|USE|COPY|DESCRIBE|EXEC|SET|LISTEN|NOTIFY|ANALYZE)\b"
)
"""Text that is SQL if it reaches a call such as `execute`."""
_TELLING = re.compile(
    r"(eval|exec|__import__|import_module|\w*[pP]ickle|dill|marshal|yaml|shelve|joblib|pandas|numpy|torch|sqlalchemy"
    r"|sqlmodel|psycopg2?|peewee)(\..*)?"
)
_QUERYING = re.compile(f"extra|{_TAKES_SQL.pattern}|{_MAY_TAKE_SQL.pattern}")
_PROSE = {"debug", "info", "warning", "error", "exception", "critical", "log", "print", "echo", "warn"}


@dataclass(frozen=True)
class Sink:
    code: str
    node: ast.expr
    """Where it stands."""
    data: ast.expr | None
    """None if a function is handed on, to be called with anything."""
    name: str = ""
    is_path: bool = False
    is_statement: bool = False
    """The data is a whole statement, which may be passed along freely: what matters is how it was built."""
    is_certain: bool = True
    """False if the call may have nothing to do with SQL."""


def may_hold_sinks(source: CheckedFile) -> bool:
    """Errs towards yes, and needs no other file."""
    return any(_is_telling(node) for node in source.nodes) or bool(_statements(source))


def _is_telling(node: ast.AST) -> bool:
    match node:
        case ast.alias(name) | ast.Name(name) | ast.ImportFrom(str(name)) if _TELLING.fullmatch(name):
            return True
        case ast.alias("load" | "loads" | "text") | ast.Attribute(attr="eval" | "exec" | "pickle" | "yaml"):
            return True
        case ast.Call() if _QUERYING.fullmatch(base_name(node)) or _is_sql_maker(node):
            return True
    return parts(node) is not None and bool(_STATEMENT.match(outline(node, {})))


def _is_sql_maker(call: ast.Call) -> bool:
    """Flask-SQLAlchemy offers `text` on an object."""
    name, owner = base_name(call), base_name(getattr(call.func, "value", None))
    return name == "RawSQL" or (owner, name) == ("db", "text")


def looks_like_sql(text: str) -> bool:
    return bool(_LIKE_SQL.search(text))


def find_sinks(program: Program, source: CheckedFile) -> Iterator[Sink]:
    constants = _statements(source)
    for node in source.nodes:
        if isinstance(node, ast.Call):
            yield from _loading(program, node)
            yield from _handed_on(program, node)
            yield from _querying(program, node)
        if isinstance(node, ast.expr) and _builds_statement(program, node, constants):
            yield Sink(SQL, node, node, is_statement=True)


def _statements(source: CheckedFile) -> dict[str, str]:
    """The module's constants that hold SQL."""
    assignments = [node for node in source.tree.body if isinstance(node, ast.Assign | ast.AnnAssign) and node.value]
    texts = {
        base_name(getattr(node, "targets", [getattr(node, "target", None)])[0]): literal(node.value)
        for node in assignments
    }
    return {name: text for name, text in texts.items() if _STATEMENT.match(text)}


def _builds_statement(program: Program, node: ast.expr, constants: dict[str, str]) -> bool:
    parent = program.parents[node]
    if parts(node) is None or (isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add)):
        return False
    is_message = isinstance(parent, ast.Call) and (
        base_name(parent) in _PROSE or isinstance(program.parents[parent], ast.Raise)
    )
    return not is_message and bool(_STATEMENT.match(outline(node, constants)))


def _names(program: Program, node: ast.expr) -> list[str]:
    return [meaning for meaning in program.meanings(node) if isinstance(meaning, str)]


def _loaders(program: Program, node: ast.expr) -> Iterator[tuple[str, str]]:
    heirs = [each for each in program.meanings(node) if isinstance(each, ast.ClassDef)]
    for name in (*_names(program, node), *(base for heir in heirs for base in _unrestricted(program, heir))):
        yield from ((code, name) for code, pattern in _LOADERS.items() if re.fullmatch(pattern, name))


def _unrestricted(program: Program, definition: ast.ClassDef) -> list[str]:
    """The class's ancestors from libraries, unless it is an unpickler that limits what a pickle may name."""
    lineage = program.lineage(definition)
    is_limited = any(program.variable(each, "find_class") for each in lineage if not isinstance(each, str))
    return [] if is_limited else [each for each in lineage if isinstance(each, str)]


def _loading(program: Program, call: ast.Call) -> Iterator[Sink]:
    for data in [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg != "Loader")][:1]:
        for code, name in _loaders(program, call.func):
            if code != "B506" or not _has_safe_loader(program, call):
                yield Sink(code, call, data, name)
        for name in filter(_FILE_LOADERS.fullmatch, _names(program, call.func)):
            if _unpickles(name, call):
                yield Sink("B614" if name == "torch.load" else "B301", call, data, name, is_path=True)


def _unpickles(name: str, call: ast.Call) -> bool:
    given = [(keyword.arg, getattr(keyword.value, "value", None)) for keyword in call.keywords]
    return name not in _ONLY_WITH or _ONLY_WITH[name] in given


def _has_safe_loader(program: Program, call: ast.Call) -> bool:
    given = [*call.args[1:], *(keyword.value for keyword in call.keywords if keyword.arg == "Loader")]
    loaders = program.meanings(given[0]) if given else []
    lineages = [program.lineage(each) if isinstance(each, ast.ClassDef) else [each] for each in loaders]
    return bool(lineages) and all(any(map(_SAFE_YAML.fullmatch, map(str, lineage))) for lineage in lineages)


def _handed_on(program: Program, call: ast.Call) -> Iterator[Sink]:
    """The loaders that a call is given as functions, as in `map(eval, lines)`."""
    given = [each.value for each in call.keywords if re.search(r"^(type|key|loads)$|deserial", each.arg or "")]
    if base_name(call) in ("map", "apply", "applymap", "submit", "to_thread", "run_in_executor"):
        given = [*call.args, *given]
    for argument in given:
        for code, name in _loaders(program, argument):
            is_mapped = len(call.args) == 2 and argument is call.args[0]
            yield Sink(code, call, call.args[1] if is_mapped else None, name)


def _querying(program: Program, call: ast.Call) -> Iterator[Sink]:
    name = base_name(call)
    if name == "extra":
        yield from (
            Sink(SQL, call, each.value, is_statement=True) for each in call.keywords if "params" not in (each.arg or "")
        )
    given = [
        *call.args[name in ("execute_batch", "execute_values") :],
        *(each.value for each in call.keywords if each.arg in _STATEMENT_KEYWORDS),
    ]
    if given:
        yield from _statement_sink(program, call, given[0])


def _statement_sink(program: Program, call: ast.Call, data: ast.expr) -> Iterator[Sink]:
    name, parent = base_name(call), program.parents[call]
    if _is_sql_maker(call) or any(map(_MAKES_SQL.fullmatch, _names(program, call.func))):
        is_clause = isinstance(parent, ast.Call) and base_name(parent) in _CLAUSES
        yield Sink(SQL, call, data, is_statement=not is_clause)
    elif _TAKES_SQL.fullmatch(name) or _MAY_TAKE_SQL.fullmatch(name):
        yield Sink(SQL, call, data, is_statement=True, is_certain=bool(_TAKES_SQL.fullmatch(name)))
