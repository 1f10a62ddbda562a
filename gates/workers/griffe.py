"""griffe on two plain folders: it never touches git and never imports the project."""

import logging
from pathlib import Path

from ...core.findings import Finding
from .api.changes import Comparison
from .api.drift import Drift
from .api.routes import route_drift
from .api.tree import Tree
from .reply import Reply, Request, unanalysed
from .source import read


def analyse(request: Request) -> Reply:
    logging.disable()
    reply, scratch = Reply(), Path(request["scratch"])
    sources = list(read(request["root"], request["files"], reply.unchecked))
    tree = Tree(sources, request["modules"], scratch / "new")
    reply.unchecked += [unanalysed(path, "griffe did not load it") for path in tree.missed]
    reply.examined = [source.path for source in sources if source.path not in tree.missed]
    if reply.unchecked:
        # Whatever the unread files define would be reported as removed.
        return reply
    for rules in request["rules"]:
        reply.findings += Drift(tree, rules).findings()
        reply.findings += route_drift(tree.source_of(f"{rules['module']}.app"), rules) if rules["routes"] else ()
    if base := request["base"]:
        unread: list[Finding] = []
        old = Tree(list(read(base["root"], base["modules"], unread)), base["modules"], scratch / "old")
        reply.findings += dict.fromkeys(Comparison(old, tree).findings())
        reply.unchecked += unread
        reply.data["unread_in_base"] = [finding.path for finding in unread]
    return reply
