"""What SQLAlchemy makes of a mapped class at run time, also through Flask-SQLAlchemy and SQLModel."""

import re

from .classes import Classes, Error
from .guest import Declared

_MAPPED = {"Column", "mapped_column", "relationship", "Mapped"}
_DECLARATIVE = {"__tablename__", "__table__", "__mapper__", "metadata", "query"}
_OPERATORS = re.compile(
    r"asc|desc|nulls_?(first|last)|(not_?)?(in_|i?like)|is_(not)?|isnot|between|i?(contains|startswith|endswith)"
    r"|any|has|label|distinct|op|match|concat|cast|of_type"
)
_TAKES_COLUMNS = re.compile(r'of type "[^"]*(Column|QueryableAttribute|_AttrType|_OnClause|_JoinTarget|_TCCA)')
_PLAIN_TYPES = {"str", "int", "float", "bool", "bytes"}


class SQLAlchemy:
    def __init__(self, classes: Classes) -> None:
        self._classes = classes

    def gives(self, owner: str, name: str) -> bool:
        return self._is_mapped(owner) and (name in _DECLARATIVE or name in self._backrefs(owner))

    def gives_mixin(self, heir: str, name: str) -> bool:
        return self.gives(heir, name) or (self._is_mapped(heir) and self._classes.has(heir, name))

    def explains(self, error: Error) -> bool:
        # A mapped class stands for all its columns, as in `group_by(Post)`.
        given = re.match(r'Argument of type "type\[(\w+)\]".* "group_by"$', error.message)
        if given and self._is_mapped(given[1]):
            return True
        return self._is_constructor_keyword(error) or self._is_field_as_column(error) or self._is_column_as_value(error)

    def _is_mapped(self, name: str) -> bool:
        return self._is_table(name) or any(member.maker in _MAPPED for member in self._classes.members(name))

    def _is_table(self, name: str) -> bool:
        return any(each.is_table for each in self._classes.lineage(name))

    def _backrefs(self, owner: str) -> set[str]:
        names = {each.name for each in self._classes.lineage(owner)}
        members = (member for each in self._classes.all for member in each.members)
        return {
            member.options["backref"] for member in members if "backref" in member.options and member.target in names
        }

    def _is_constructor_keyword(self, error: Error) -> bool:
        """The constructor that a mapped class is given takes any of the class's attributes."""
        if not (unknown := re.fullmatch(r'No parameter named "(\w+)"', error.message)):
            return False
        keywords = self._classes.files.get(error.path, Declared()).keywords
        callees = [callee for line, name, callee in keywords if (line, name) == (error.line, unknown[1])]
        models = self._classes.around(error)[:1] if callees == ["cls"] else callees
        return bool(models) and all(self._takes(model, unknown[1]) for model in models)

    def _takes(self, model: str, keyword: str) -> bool:
        has_own = self._classes.has(model, "__init__") or self._is_table(model)
        is_attribute = self._classes.has(model, keyword) or keyword in self._backrefs(model)
        return self._is_mapped(model) and is_attribute and not has_own

    def _is_field_as_column(self, error: Error) -> bool:
        """SQLModel declares a field by the type of its value. On the class, it is a column."""
        if '"__tablename__"' in error.message or "declared_attr" in error.message:
            return any(map(self._is_table, self._classes.around(error)))
        if _OPERATORS.fullmatch(error.marked):
            field = re.search(r"(\w+)\.(\w+)\.$", error.before)
        else:
            is_for_column = _TAKES_COLUMNS.search(error.message) or error.message.startswith("Operator")
            field = is_for_column and re.match(r"\(?(\w+)\.(\w+)", error.marked)
        return bool(field and self._is_table(field[1]) and self._classes.has(field[1], field[2]))

    def _is_column_as_value(self, error: Error) -> bool:
        """`name = Column(String)` is a column on the class, as pyright sees it, and a `str` on an instance."""
        on_class = re.match(r"(?:not )?(\w+)\.", error.marked)
        if (on_class and self._is_mapped(on_class[1])) or not self._has_plain_columns():
            return False
        if re.match(r'Invalid conditional operand of type "[^"]*Column', error.message):
            return True
        if error.message.startswith("Cannot assign to attribute"):
            stored = re.search(r'"([^"]+)" is not assignable to "Column\[(\w+)\]"', error.detail)
            return bool(stored and _fits(_widen(stored[1]), stored[2]))
        read = re.match(r'(?:Argument of type|Type) "Column(?:Element)?\[(\w+)\].* type "([^"]+)"', error.message)
        return bool(read and _fits(read[1], read[2]))

    def _has_plain_columns(self) -> bool:
        return any(member.maker == "Column" for each in self._classes.all for member in each.members)


def _widen(given: str) -> str:
    literal = re.match(r"Literal\[(?:(?P<str>')|(?P<bool>True|False)|(?P<int>-?\d)|(?P<bytes>b'))", given)
    return (literal and literal.lastgroup) or given


def _fits(given: str, wanted: str) -> bool:
    """Only the plainest types are told apart."""
    choices = {*wanted.split(" | ")} - {"None"}
    if given not in _PLAIN_TYPES or not choices <= _PLAIN_TYPES:
        return True
    return not choices.isdisjoint({"bool": ("bool", "int", "float"), "int": ("int", "float")}.get(given, (given,)))
