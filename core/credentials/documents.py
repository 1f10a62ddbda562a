"""Reading YAML, JSON, TOML and XML with their parsers, keeping where each value stands. Bad syntax is a ValueError."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any
from xml.parsers import expat

import yaml

from .tree import Node, Scalar, Table

_DIRECTIVE = re.compile(r"(?m)^[ \t]*(?:\{\{.*\}\}|\{%.*%\})[ \t]*(?=\r?$)")
_EXPRESSION = re.compile(r"(?<!\$)\{\{.{0,300}?\}\}")
_YAML_OPENING = re.compile(r"""(?:[&!]\S*\s+)*(?:["']|[|>][^\n]*\n\s*)?""")
_JSON_TOKEN = re.compile(r'(?s)(?P<string>"(?:[^"\\]++|\\.)*+")|//[^\n]*|/\*.*?\*/|,(?=\s*[\]}])')
_TOML_TOKEN = re.compile(
    r"(?s)(?P<string>\"{3}(?:[^\\]|\\.)*?\"{3,5}|'{3}.*?'{3,5}|\"(?:[^\"\\\n]++|\\.)*+\"|'[^'\n]*')|#[^\r\n]*"
)
_XML_ATTRIBUTE = re.compile(r"""\s+[^\s=>]+\s*=\s*(["'])(.*?)\1""", re.DOTALL)
_XML_CONTENT = re.compile(r"(?s)\s*(?:<!\[CDATA\[\s*(.*?)\s*\]\]>|(.*?))\s*")


def read_yaml(text: str) -> Node:
    """Helm's and Jinja's templates are read too, without their directives and with a variable for each expression."""
    text = _DIRECTIVE.sub(lambda match: " " * len(match[0]), text)
    text = _EXPRESSION.sub(lambda match: "${" + "_" * (len(match[0]) - 3) + "}", text)
    # Events, unlike nodes, do not multiply with aliases, and need no knowledge of tags.
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        return list(_yaml_nodes(events, text, {}))
    except yaml.YAMLError as error:
        raise ValueError("not YAML") from error


def _yaml_nodes(events: Iterator[Any], text: str, anchors: dict[str | None, Scalar]) -> Iterator[Node]:
    """Up to the end of the collection that `events` is in."""
    for event in events:
        match event:
            case yaml.ScalarEvent():
                anchors[event.anchor] = _yaml_scalar(event, text)
                yield anchors[event.anchor]
            case yaml.AliasEvent():
                yield anchors.get(event.anchor, [])
            case yaml.SequenceStartEvent():
                yield list(_yaml_nodes(events, text, anchors))
            case yaml.MappingStartEvent():
                nodes = list(_yaml_nodes(events, text, anchors))
                keys = [key.value if isinstance(key, Scalar) else "?" for key in nodes[::2]]
                yield Table(list(zip(keys, nodes[1::2], strict=True)))
            case yaml.CollectionEndEvent():
                return


def _yaml_scalar(event: Any, text: str) -> Scalar:
    start, end = event.start_mark.index, event.end_mark.index
    quoted = event.style in ("'", '"')
    opening = _YAML_OPENING.match(text, start, end)
    start = opening.end() if opening else start
    # A tag such as `!Ref` or `!vault` makes the text an instruction.
    is_instruction = (event.tag or "").startswith("!")
    value = "" if is_instruction else event.value.strip()
    return Scalar(value, start, start + len(text[start : end - 1 if quoted else end].rstrip()), quoted)


def read_json(text: str) -> Node:
    """With comments and trailing commas, and as one document a line."""
    numbered, strings = _number_strings(text, _JSON_TOKEN, lambda token: json.loads(token, strict=False))
    decoder, documents, at = json.JSONDecoder(), [], 0
    visible = re.compile(r"\S")
    while found := visible.search(numbered, at):
        document, at = decoder.raw_decode(numbered, found.start())
        documents.append(document)
    return _restore(documents, strings)


def read_toml(text: str) -> Node:
    numbered, strings = _number_strings(text, _TOML_TOKEN, lambda token: tomllib.loads(f"v={token}")["v"])
    return _restore(tomllib.loads(numbered), strings)


def _number_strings(text: str, tokens: re.Pattern[str], decode: Callable[[str], str]) -> tuple[str, dict[str, Scalar]]:
    """These parsers give no positions, so they get a number in place of each string, and no comments."""
    strings: dict[str, Scalar] = {}

    def number(match: re.Match[str]) -> str:
        if not (token := match["string"]):
            return ""
        quotes = 3 if token.startswith(token[0] * 3) else 1
        inner = token[quotes:-quotes]
        start = match.start() + quotes + len(inner) - len(inner.lstrip())
        value = decode(token) if "\\" in inner else inner
        strings[key := f"#{len(strings)}"] = Scalar(value.strip(), start, start + len(inner.strip()))
        return f'"{key}"'

    return tokens.sub(number, text), strings


def _restore(value: object, strings: dict[str, Scalar]) -> Node:
    match value:
        case str():
            return strings[value]
        case list():
            return [_restore(item, strings) for item in value]
        case dict():
            keys = [strings[key].value if key in strings else key for key in value]
            return Table([(key, _restore(item, strings)) for key, item in zip(keys, value.values(), strict=True)])
    return []


def read_xml(text: str) -> Node:
    # In ASCII, the parser's offsets in bytes are offsets in characters.
    reader = _XmlReader(re.sub(r"[^\x00-\x7f]", "x", text))
    try:
        reader.parser.Parse(reader.text.encode(), True)
    except expat.ExpatError as error:
        raise ValueError("not XML") from error
    return reader.open[0][0]


class _XmlReader:
    """An element is a table of its attributes and children, with its text under the empty key."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.open: list[tuple[Table, int]] = [(Table(), 0)]
        self._characters: list[str] = []
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters.append
        self.parser.EntityDeclHandler = _refuse_entity

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        table, at = Table(), self.parser.CurrentByteIndex + len(tag) + 1
        for name, value in attributes.items():
            if match := _XML_ATTRIBUTE.match(self.text, at):
                table.items.append((name.rpartition(":")[2], Scalar(value, *match.span(2))))
                at = match.end()
        self.open.append((table, self.text.find(">", at) + 1))
        self._characters.clear()

    def _end(self, tag: str) -> None:
        table, start = self.open.pop()
        node: Node = table
        value = "".join(self._characters).strip()
        if value and (content := _XML_CONTENT.fullmatch(self.text, start, self.parser.CurrentByteIndex)):
            scalar = Scalar(value, *content.span(content.lastindex or 0), quoted=False)
            node = Table([*table.items, ("", scalar)]) if table.items else scalar
        siblings = self.open[-1][0].items
        match tag, siblings[-1:]:
            case "string", [("key", Scalar(value=key))]:  # A property list.
                siblings[-1] = (key, node)
            case _:
                siblings.append((tag.rpartition(":")[2], node))
        self._characters.clear()


def _refuse_entity(*_declaration: object) -> None:
    raise ValueError("entities can expand without limit")
