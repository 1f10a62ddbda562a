"""rope's proposal for an extraction. It sees one file, and writes nothing."""

import re
import tempfile
from pathlib import Path
from typing import Any

from rope.base.project import Project
from rope.refactor.extract import ExtractMethod, ExtractVariable

from .proposal import Span, refusal


def extract(text: str, span: Span, name: str, scratch: Path, *, as_variable: bool) -> str:
    """rope indents with spaces, so a file with tabs is converted for it, and back."""
    if not re.search(r"(?m):\n\t", text):
        return _run_rope(text, span, name, scratch, as_variable)
    start, end = (len(_expand_tabs(text[:offset])) for offset in span)
    lines = _run_rope(_expand_tabs(text), (start, end), name, scratch, as_variable).split("\n")
    known = {_expand_tabs(line): line for line in text.split("\n")}
    return "\n".join(
        known.get(line) or re.sub(r"^( {4})+", lambda each: "\t" * (len(each[0]) // 4), line) for line in lines
    )


def _expand_tabs(text: str) -> str:
    return re.sub(r"(?m)^\t+", lambda tabs: "    " * len(tabs[0]), text)


def _run_rope(text: str, span: Span, name: str, scratch: Path, as_variable: bool) -> str:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        declared = re.search(r"\A(?:.*\n)?[ \t]*#.*coding[:=][ \t]*([-\w.]+)", text)
        Path(folder, "module.py").write_bytes(text.encode(declared[1] if declared else "utf-8"))
        settings: dict[str, Any] = {"ropefolder": None, "automatic_soa": False}
        project = Project(folder, **settings)
        try:
            extractor = (ExtractVariable if as_variable else ExtractMethod)(
                project, project.get_file("module.py"), *span
            )
            return extractor.get_changes(name).changes[0].new_contents
        except Exception as error:  # On code that it was not written for, rope fails in any way.
            raise refusal(f"rope cannot do this: {str(error) or type(error).__name__}") from error
        finally:
            project.close()
