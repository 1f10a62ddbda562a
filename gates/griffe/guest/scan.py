"""griffe on two plain folders: it never touches git and never imports the project."""

import logging
from pathlib import Path

from ....core.findings import Finding
from ...guest.reply import Reply, unanalysed
from ...guest.source import read
from . import GriffeJob, RulesFile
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
        reply.findings += _route_findings(tree, job, rules)
    if job.base_root:
        unread: list[Finding] = []
        old = Tree(list(read(job.base_root, job.base_modules, unread)), job.base_modules, scratch / "old")
        reply.findings += dict.fromkeys(Comparison(old, tree).findings())
        reply.unchecked += unread
        reply.data = dict.fromkeys(finding.path for finding in unread)
    return reply


def _route_findings(tree: Tree, job: GriffeJob, rules: RulesFile) -> list[Finding]:
    if not rules.routes:
        return []
    names = [name for name in job.modules.values() if f"{name}.".startswith(f"{rules.module}.custom.")]
    custom = filter(None, map(tree.source_of, names))
    return [*route_drift(tree.source_of(f"{rules.module}.app"), rules), *hidden_routes(custom, rules)]
