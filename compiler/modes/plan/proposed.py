"""A plan's code, laid over the project."""

import ast
import re
import textwrap
from collections.abc import Sequence

from ....project.outline import BODY, Outline
from ...coder.replies import require_python
from ...coder.retry import Unusable
from ...coder.secrets import require_secrets_kept
from ...coder.splice import spliced
from ...coder.suppressions import require_no_suppression
from ...workspace import Changes, Workspace
from .plan import Change

_PLAIN_PATH = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*\.py")


def lay_over(work: Workspace, changes: Sequence[Change]) -> tuple[Changes, list[str]]:
    """The files as the plan leaves them, and a fault for each change that cannot be made."""
    texts: dict[str, str] = {}
    faults = []
    for change in changes:
        try:
            _require_place(work, change)
            revealed = change.model_copy(update={"code": work.session.journal.mask.reveal(change.code)})
            text = _changed(texts.get(change.path, work.text(change.path)), revealed)
            require_no_suppression(text, work.text(change.path))
            texts[change.path] = text
        except Unusable as error:
            faults.append(f"{change.path[:200]}: {error}")
    try:
        require_secrets_kept(work, texts)
    except Unusable as error:
        faults.append(str(error))
    return work.written(texts, next(iter(work.project.sources))), faults


def _require_place(work: Workspace, change: Change) -> None:
    if not _PLAIN_PATH.fullmatch(change.path):
        raise Unusable("this is not the plain, relative path of a Python file")
    if (work.folder / change.path).resolve() != work.folder / change.path:
        raise Unusable("this path goes through a link")
    if change.is_new == (change.path in work.project.files):
        raise Unusable("this file already exists" if change.is_new else "the project has no such file")


def _changed(text: str, change: Change) -> str:
    code = textwrap.dedent(change.code.replace("\r\n", "\n")).strip("\n") + "\n"
    require_python(code, "this", change.path)
    try:
        return code if change.is_new else _merged(text, Outline(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Unusable(f"this is not valid Python ({error})") from error


def _merged(text: str, written: Outline) -> str:
    names = _definitions(Outline(text), written)
    several = [name for name in names if max(len(each.parts.get(name, ())) for each in (written, Outline(text))) > 1]
    for name in several:
        text = _with_all(spliced(text, written, {name: name}), written, name, len(Outline(text).parts.get(name, ())))
    return spliced(text, written, {name: name for name in names if name not in several}, with_docstrings=True)


def _definitions(old: Outline, written: Outline) -> list[str]:
    """The definitions to carry over. A class that exists keeps its header and its other members."""
    loose = [each for each in written.parts.get(BODY, ()) if not isinstance(getattr(each, "value", None), ast.Constant)]
    if loose:
        raise Unusable(f"`{ast.unparse(loose[0])[:80]}` is no import or definition, so it has no place in the file")
    known = {name for name, (*_, node) in old.parts.items() if isinstance(node, ast.ClassDef)}
    return [name for name in written.parts if name[0] != "<" and name not in known and _is_outermost(name, known)]


def _with_all(text: str, written: Outline, name: str, had: int) -> str:
    """Overloads, or a property and its setter, are replaced together."""
    outline, given = Outline(text), written.parts[name]
    if len(given) < min(had, 2):
        raise Unusable(f"`{name}` has {had} definitions, and the plan must give all that are to stay")
    lines, old = list(outline.source.lines), outline.parts[name]
    new = textwrap.indent(textwrap.dedent("\n\n".join(map(written.text, given))), " " * old[0].col_offset)
    for statement in reversed(old):
        place = outline.lines(statement)
        start = place.start - (statement is not old[0] and not lines[place.start - 1].strip())
        lines[start : place.stop] = [new] if statement is old[0] else []
    return "\n".join(lines)


def _is_outermost(name: str, classes: set[str]) -> bool:
    return name.rpartition(".")[0] in {"", *classes}
