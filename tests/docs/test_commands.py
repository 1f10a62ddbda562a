"""The commands and flags that the manual shows are those of the command line."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest
import typer

from forge.interfaces.cli.main import app
from support.manual import DOCS, PAGES, ROOT, fences, tokens

FORGE = typer.main.get_command(app)
FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"


def walk(command, name: str = "forge") -> Iterator[tuple[str, set[str]]]:
    yield name, {"--help"} | {flag for param in command.params for flag in (*param.opts, *param.secondary_opts)}
    for word, child in getattr(command, "commands", {}).items():
        yield from walk(child, f"{name} {word}")


COMMANDS = dict(walk(FORGE))
GROUPS = {name.rpartition(" ")[0] for name in COMMANDS}


def snippets(page: Path) -> list[str]:
    """The page's inline code and lines of shell, without quoted text and comments."""
    shell = [*fences(page, "sh"), *(each for fence in fences(page, "console") for each in re.findall(r"\$ .*", fence))]
    lines = [line for block in shell for line in block.replace("\\\n", "").splitlines()]
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    return [re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "TEXT", snippet) for snippet in (*lines, *spans)]


def unknown_words(snippet: str) -> list[str]:
    """What a snippet shows as a command or a flag of Forge's, and is not one."""
    if snippet.startswith("--"):
        return [flag for flag in re.findall(FLAG, snippet) if not any(flag in flags for flags in COMMANDS.values())]
    call = re.search(r"(?:^|\s)forge ([^&]*)", snippet)
    if not call:
        return []
    name = "forge"
    for word in call[1].split():
        if name in GROUPS and word[0].islower():
            name = f"{name} {word}"
    return [flag for flag in re.findall(FLAG, call[1]) if flag not in COMMANDS[name]] if name in COMMANDS else [name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_command_and_flag_that_a_page_shows_exists(page):
    assert {snippet: words for snippet in snippets(page) if (words := unknown_words(snippet))} == {}


@pytest.mark.parametrize(
    ("snippet", "unknown"),
    [
        ("./run forge rules fmt FILE --check", []),
        ("forge rules tidy", ["forge rules tidy"]),
        ("forge check --workdir DIR", ["--workdir"]),
        ("--no-such-flag", ["--no-such-flag"]),
    ],
)
def test_a_wrong_command_or_flag_is_noticed(snippet, unknown):
    assert unknown_words(snippet) == unknown


def test_the_reference_lists_every_command():
    assert set(COMMANDS) - GROUPS - set(snippets(DOCS / "reference/commands.md")) == set()
