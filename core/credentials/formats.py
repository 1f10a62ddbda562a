"""Choosing the reader for a file."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from .documents import read_json, read_toml, read_xml, read_yaml
from .lines import Dialect, read_lines
from .patterns import is_telling
from .python import read_python
from .tree import Field, fields, inner_fields

CODE = (".py", ".pyi", ".pyw", ".ipynb", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".c", ".h", ".java", ".rb")
_LARGEST = 4 << 20
"""A larger file is data, and is read by lines."""
_VARIANT = re.compile(r"(\.(j2|jinja2?|tpl|tmpl|template|in|dist|bak|local|example|sample))+$")
_PARSERS: dict[str, Callable[[str], Iterable[Field]]] = {
    r"\.py[iw]?$": read_python,
    r"\.ya?ml$|(^|/)kubeconfig$": lambda text: fields(read_yaml(text)),
    r"\.(json[cl]?|ndjson|tfstate)$|(^|/)\.dockerconfigjson$": lambda text: fields(read_json(text)),
    r"\.toml$|(^|/)pipfile$": lambda text: fields(read_toml(text)),
    r"\.(xml|config|plist|resx|\w\wproj|props|pubxml|jmx|iml)$": lambda text: fields(read_xml(text)),
}
_DIALECTS: dict[Dialect, str] = {
    "shell": r"\.(sh|bash|zsh|envrc|mk|service)$|(^|/)(dockerfile|containerfile|makefile)[^/]*$|\.dockerfile$",
    "code": r"\.(php|cs|kt|kts|swift|scala|cpp|mjs|cjs|lua|tf|tfvars|hcl|groovy|gradle|ps1|vue|html)$",
    "settings": r"\.(env|ini|cfg|cnf|conf|properties|ya?ml)$|(^|/)(\.env[^/]*|env|credentials|\.\w+rc|\.flaskenv)$",
}


def read_fields(text: str, path: str) -> Iterator[Field]:
    """Every value that has a name, and those inside it."""
    if not is_telling(text):
        return
    for field in _parse(text, _VARIANT.sub("", path.lower())):
        yield field
        yield from inner_fields(field.scalar, text)
        if "\n" in field.scalar.value and not field.scalar.quoted:
            yield from _embedded_fields(field, text)


def _parse(text: str, path: str) -> Iterable[Field]:
    parser = next((parser for pattern, parser in _PARSERS.items() if re.search(pattern, path)), None)
    if parser and len(text) <= _LARGEST:
        try:
            return list(parser(text))
        except (ValueError, LookupError, RecursionError, MemoryError):
            pass  # Lines can be read whatever the syntax.
    if path.endswith(CODE):
        return read_lines(text, "code")
    dialects: list[Dialect] = [dialect for dialect, pattern in _DIALECTS.items() if re.search(pattern, path)]
    return read_lines(text, dialects[0] if dialects else "unknown")


def _embedded_fields(block: Field, text: str) -> Iterator[Field]:
    """A block may be a whole file, as in a ConfigMap, and its key that file's name."""
    start = text.rfind("\n", 0, block.scalar.start) + 1
    if text[start : block.scalar.start].strip():
        return
    for field in read_fields(text[start : block.scalar.end], block.name):
        scalar = replace(field.scalar, start=start + field.scalar.start, end=start + field.scalar.end)
        yield replace(field, scalar=scalar)
