"""`forge impact`, jedi and grep against a trace of real test suites: python benchmarks/impact_accuracy.py [NAME ...]

The unit is a pair of a library's function and a direct caller in the library or its tests. Recall is the share of
traced pairs that a tool reports. Precision is the share of reported pairs that were traced, among callers that the
tests ran; a true call on a branch that no test takes counts against it. Special methods other than constructors are
left out of the table, since Python calls them without a name. It exits 1 if Forge misses a pair.
"""

import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import jedi
from libraries import download
from renames import LIBRARIES as RENAMED
from renames import own_symbols, run_pytest

from forge.project.discovery import discover
from forge.project.index.codebase import Codebase
from forge.project.index.names import Symbol
from forge.project.outline import IMPORTS, Outline

LIBRARIES = RENAMED | {"iniconfig": "2.3.0"}
TRACER = """
import atexit, json, os, sys
root, calls, running = os.getcwd() + os.sep, set(), set()

def trace(frame, event, _):
    code, back = frame.f_code, frame.f_back
    if event == "call" and code.co_filename.startswith(root):
        if code.co_flags & 0x2A0:  # A generator's frame is entered again for each item, by whoever consumes it.
            if frame in running:
                return
            running.add(frame)
        places = [(code.co_filename, code.co_firstlineno), (back.f_code.co_filename, back.f_lineno or 0)]
        calls.add((code.co_name, *(each for file, line in places for each in (file.removeprefix(root), line))))

sys.setprofile(trace)
atexit.register(lambda: json.dump(sorted(calls), open(os.path.join(os.path.dirname(__file__), "calls.json"), "w")))
"""
TOOLS = ("Forge, all that it lists", "Forge, certain only", "jedi `get_references`", "grep for the name")

Line = tuple[str, int]
Place = tuple[str, str]


class Library:
    def __init__(self, name: str, folder: Path) -> None:
        root = download(name, LIBRARIES[name], folder)
        self.codebase = Codebase(discover(root, folder / "copy"), folder)
        self.sources = {path: each for path, each in self.codebase.index.sources.items() if path.endswith(".py")}
        self.outline = cache(lambda path: Outline(self.sources[path].text))
        (folder / "tracer.py").write_text(TRACER)
        if (tests := run_pytest(root, self.codebase, "-p", "tracer", path=folder)).returncode:
            raise SystemExit(tests.stdout)
        self.ran: set[Place] = set()
        self.traced: defaultdict[Symbol, set[Place]] = defaultdict(set)
        for function, path, line, calling_path, calling_line in json.loads((folder / "calls.json").read_text()):
            for _, owner in self.places([(path, line)]):
                self.ran.add((path, owner))
                if owner.rpartition(".")[2] == function:
                    self.traced[Symbol(self.sources[path].module, owner)] |= self.places([(calling_path, calling_line)])

    def places(self, lines: list[tuple[str, int]]) -> set[Place]:
        found = {(path, self.outline(path).owner(line)) for path, line in lines if path in self.sources}
        return {place for place in found if place[1] != IMPORTS}

    def reported(self, symbol: Symbol) -> list[set[Place]]:
        certain, possible = self.by_forge(symbol)
        return list(map(self.places, [certain + possible, certain, self.by_jedi(symbol), self.by_grep(symbol)]))

    def by_forge(self, symbol: Symbol) -> tuple[list[Line], list[Line]]:
        impact = self.codebase.impact(symbol)
        direct = [each for each in impact.callers if each.calls == impact.symbol]
        used = [each for each in impact.references if each.kind not in ("definition", "override")]
        certain = [(each.path, each.line) for each in (*used, *(each for each in direct if each.certain))]
        return certain, [(each.path, each.line) for each in (*direct, *impact.uncertain)]

    def by_jedi(self, symbol: Symbol) -> list[Line]:
        root, use = self.codebase.index.project.root, self.codebase.index.bindings[symbol][-1]
        script = jedi.Script(path=root / use.source.path, project=jedi.Project(root, added_sys_path=[root / "src"]))
        jedi.settings.dynamic_params = True  # Its default, which Forge turns off.
        names = script.get_references(*use.source.position(use.offset or 0))
        jedi.settings.dynamic_params = False
        return [
            (str(each.module_path).removeprefix(f"{root}/"), each.line) for each in names if not each.is_definition()
        ]

    def by_grep(self, symbol: Symbol) -> list[Line]:
        word = re.compile(rf"(?<!def )\b{symbol.last}\b")
        return [
            (path, at)
            for path, each in self.sources.items()
            for at, line in enumerate(each.lines, 1)
            if word.search(line)
        ]


def measure(name: str, folder: Path) -> tuple[dict[str, Counter[str]], int]:
    library, totals, special = Library(name, folder), {tool: Counter[str]() for tool in TOOLS}, 0
    for symbol in own_symbols(library.codebase, "function", "method"):
        traced = library.traced[symbol]
        if symbol.last.endswith("__") and symbol.last not in ("__init__", "__new__"):
            special += len(traced)
            continue
        for tool, found in zip(TOOLS, library.reported(symbol), strict=True):
            totals[tool].update(
                traced=len(traced), both=len(traced & found), reported=len(found & (library.ran | traced))
            )
            if tool == TOOLS[0]:
                for path, owner in sorted(traced - found):
                    print(f"missed: {path}: {owner} calls {symbol}", file=sys.stderr)
    return totals, special


def main() -> int:
    print(f"| Library | Pairs | {' | '.join(TOOLS)} |\n|{' --- |' * (len(TOOLS) + 2)}")
    missed = left_out = 0
    for name in sys.argv[1:] or LIBRARIES:
        with tempfile.TemporaryDirectory() as folder:
            totals, special = measure(name, Path(folder).resolve())
        cells = [
            f"{each['both'] / each['traced']:.0%} / {each['both'] / each['reported']:.0%}" for each in totals.values()
        ]
        ours = totals[TOOLS[0]]
        print(f"| {name} {LIBRARIES[name]} | {ours['traced']} | {' | '.join(cells)} |")
        missed, left_out = missed + ours["traced"] - ours["both"], left_out + special
    print(f"\nEach cell is recall / precision. {left_out} traced pairs of special methods are left out.")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
