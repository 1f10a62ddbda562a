"""A service's tables and flows, drawn."""

from collections.abc import Iterable, Sequence

from rich.columns import Columns
from rich.console import RenderableType
from rich.panel import Panel
from rich.table import Table as Grid
from rich.text import Text
from rich.tree import Tree

from ...compiler.design import Flow, Step, Table
from ...core.text import printable


def schema(tables: Iterable[Table]) -> RenderableType:
    return Columns(map(_box, tables))


def flow_tree(flow: Flow) -> RenderableType:
    tree = Tree(Text(printable(flow.title), "bold"))
    _grow(tree, flow.steps)
    return tree


def _box(table: Table) -> Panel:
    grid = Grid.grid(padding=(0, 2))
    for column in table.columns:
        grid.add_row(Text(column.name), Text(printable(column.type), "dim"), Text(", ".join(column.marks), "cyan"))
    return Panel(grid, title=Text(f"{table.name}: {table.row}", "bold"), title_align="left", expand=False)


def _grow(tree: Tree, steps: Sequence[Step]) -> None:
    for step in steps:
        if step.text:
            tree.add(Text(printable(step.text)))
        for number, branch in enumerate(step.branches):
            _grow(tree.add(Text("or" if number else "either", "dim")), branch)
