"""griffe on two plain folders: it never touches git and never imports the project."""

import logging
from pathlib import Path

from ....core.findings import Finding
from ...guest.reply import Reply, unanalysed
from ...guest.source import read
from . import GriffeJob
from .changes import Comparison
from .drift import Drift
from .routes import hidden_routes, route_drift
from .tree import Tree


def analyse(job: GriffeJob) -> Reply[None]:
    logging.disable()
    reply, scratch = Reply(), Path.cwd()
    sources = list(read(job.root, job.files, reply.unchecked))
    tree = Tree(sources, job.modules, scratch / "new")
    reply.unchecked += [unanalysed(path, "griffe did not load it") for path in tree.missed]
    reply.examined = [source.path for source in sources if source.path not in tree.missed]
    if reply.unchecked:
        # Whatever the unread files define would be reported as removed.
        return reply
    for rules in job.rules:
        reply.findings += Drift(tree, rules).findings()
        reply.findings += route_drift(tree.source_of(f"{rules.module}.app"), rules) if rules.routes else ()
        custom = (each for each in sources if f"{job.modules[each.path]}.".startswith(f"{rules.module}.custom."))
        reply.findings += hidden_routes(custom, rules) if rules.routes else ()
    if job.base_root:
        unread: list[Finding] = []
        old = Tree(list(read(job.base_root, job.base_modules, unread)), job.base_modules, scratch / "old")
        reply.findings += dict.fromkeys(Comparison(old, tree).findings())
        reply.unchecked += unread
        reply.data = dict.fromkeys(finding.path for finding in unread)
    return reply
