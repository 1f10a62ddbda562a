"""From code that a coder wrote to changes in the project's files, part by part."""

import ast
import copy
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...models.protocol import Reply
from ...project.outline import IMPORTS, Outline, defined_name, imported_names
from ...sandbox.guest.source import names_in
from ..workspace import Changes, Workspace
from .preserve_layout import graft
from .purity import impurities
from .replies import MAX_CODE, code_blocks
from .retry import Unusable
from .secrets import require_secrets_kept
from .suppressions import require_no_suppression

_FILE = re.compile(r"^# *(?:[Ff]ile:? *)?([\w./-]+\.py) *$", re.MULTILINE)


def changes_from(work: Workspace, reply: Reply, parts: Sequence[tuple[str, str]], *, is_pure: bool) -> Changes:
    """All that the reply would change, in or out of scope: that is for the blast check to judge.

    `is_pure` says that rules declare the code to be pure.
    """
    if len(reply.text) > MAX_CODE:
        raise Unusable("the reply ran on past its length limit")
    texts: dict[str, str] = {}
    try:
        for path, code in _sections(work, reply, parts[-1][0]):
            written = Outline(code)
            names = {name: _placed(name, path, parts) for name in _worth_keeping(written, parts)}
            texts[path] = spliced(texts.get(path, work.text(path)), written, names)
            if is_pure:
                _require_pure(work.text(path), texts[path])
            require_no_suppression(texts[path], work.text(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Unusable(f"the reply is not valid Python ({error})") from error
    require_secrets_kept(work, texts)
    return work.written(texts, parts[-1][0])


def spliced(text: str, written: Outline, names: dict[str, str], *, with_docstrings: bool = False) -> str:
    """`text` with these parts of `written`, each under its name in `text`, and with the imports that they need."""
    for theirs, ours in names.items():
        statement = written.parts[theirs][-1]
        text = _with_part(Outline(text), ours, written.text(statement), statement, with_docstrings)
    outline = Outline(text)
    bound = {name for node in ast.walk(outline.tree) for name in imported_names(node)} | set(outline.parts)
    unbound = {*names_in(outline.tree), *_exported(outline)} - bound
    for statement in written.parts.get(IMPORTS, ()):
        if needed := [name for name in imported_names(statement) if name in unbound]:
            text = _with_import(Outline(text), statement, needed)
    return text


def without(text: str, names: Iterable[str]) -> str:
    for name in names:
        outline = Outline(text)
        for statement in outline.parts.get(name, ())[-1:]:
            lines, rows = list(outline.source.lines), outline.lines(statement)
            blank = next((at for at in range(rows.stop, len(lines)) if lines[at].strip()), len(lines))
            text = "\n".join([*lines[: rows.start], *lines[blank:]]).rstrip("\n") + "\n"
    return text


def _sections(work: Workspace, reply: Reply, default: str) -> Iterator[tuple[str, str]]:
    """A comment that names a file sends the code under it there."""
    for first, *rest in map(_FILE.split, code_blocks(reply)):
        for name, code in [(default, first), *zip(rest[::2], rest[1::2], strict=True)]:
            known = [path for path in (default, *work.project.files) if f"/{path}".endswith(f"/{name}")]
            if not known and (name.startswith("/") or {"..", ".", ""} & set(name.split("/"))):
                raise Unusable(f"the reply writes to `{name}`, which is not in the project")
            yield (known or [name])[0], textwrap.dedent(code)


def _worth_keeping(written: Outline, parts: Sequence[tuple[str, str]]) -> list[str]:
    """Not a demonstration, nor a class as a whole."""
    last = {name.rpartition(".")[2] for _, name in parts}
    return [
        name
        for name, (*_, node) in written.parts.items()
        if name[0] != "<"
        and not isinstance(node, ast.ClassDef)
        and (name.rpartition(".")[2] in last or not (isinstance(node, ast.Assign) and names_in(node.value) & last))
    ]


def _placed(name: str, path: str, parts: Sequence[tuple[str, str]]) -> str:
    """A method comes back without its class."""
    return next((each for place, each in parts if place == path and f".{each}".endswith(f".{name}")), name)


def _with_part(outline: Outline, name: str, code: str, statement: ast.stmt, with_docstring: bool) -> str:
    lines = list(outline.source.lines)
    if old := outline.parts.get(name):
        if ast.dump(old[-1]) != ast.dump(statement):
            lines[outline.lines(old[-1])] = [graft(outline.text(old[-1]), code, with_docstring=with_docstring)]
    elif (owner := name.rpartition(".")[0]) in outline.parts:
        home = outline.parts[owner][-1]
        indent = re.match(r"\s*", lines[getattr(home, "body", [home])[-1].lineno - 1])
        lines.insert(home.end_lineno or 0, "\n" + textwrap.indent(textwrap.dedent(code), indent[0] if indent else ""))
    elif owner:
        raise Unusable(f"the reply defines `{name}`, in a class that the file does not have")
    else:
        return _with_new(outline, code, statement)
    return "\n".join(lines)


def _with_new(outline: Outline, code: str, statement: ast.stmt) -> str:
    """Before its first user, or else before the first definition for a constant, and last for a function."""
    name, lines, body = defined_name(statement), list(outline.source.lines), outline.tree.body
    users = [each for each in body if name in names_in(each)]
    later = users or ([] if hasattr(statement, "body") else [each for each in body if hasattr(each, "decorator_list")])
    if not later:
        return f"{outline.source.text.rstrip()}\n\n\n{code}\n".lstrip("\n")
    at = outline.lines(later[0]).start
    while at and lines[at - 1].startswith("#"):
        at -= 1
    return "\n".join([*lines[:at], code, "", "", *lines[at:]])


def _with_import(outline: Outline, statement: Any, names: list[str]) -> str:
    statement = copy.copy(statement)
    statement.names = [alias for alias in statement.names if (alias.asname or alias.name).partition(".")[0] in names]
    head = outline.parts.get(IMPORTS) or outline.tree.body[: ast.get_docstring(outline.tree) is not None]
    at, lines = head[-1].end_lineno if head else 0, outline.source.lines
    return "\n".join([*lines[:at], ast.unparse(statement), *lines[at:]])


def _exported(outline: Outline) -> Iterator[object]:
    return (
        node.value
        for part in outline.parts.get("__all__", ())
        for node in ast.walk(part)
        if isinstance(node, ast.Constant)
    )


def _require_pure(old: str, new: str) -> None:
    """A model may keep what the code already did, but gets no new reach."""
    had, has = (Counter(impurities(ast.parse(text))) for text in (old, new))
    for reason in has - had:
        raise Unusable(f"the code {reason}")


def patched(text: str, old: str, new: str) -> str:
    """What changed between two derivations of a file, carried over to the file as the user has it."""
    if text == old:
        return new
    after = Outline(new)
    outermost = dict.fromkeys(name.partition(".")[0] for name in after.changed_from(Outline(old)))
    differing = list(filter(str.isidentifier, outermost))
    kept = {name: name for name in differing if name in after.parts}
    return spliced(without(text, set(differing) - set(kept)), after, kept, with_docstrings=True) if differing else text
