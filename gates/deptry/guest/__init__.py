"""The deptry gate's step in the sandbox, and its job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...guest.reply import StaticJob


@dataclass(frozen=True, kw_only=True)
class DeptryJob(StaticJob[None]):
    step, tool = ".scan", "deptry"
    source: str
    """The file that declares the dependencies."""
    runtime: Sequence[str]
    development: Sequence[str]
    build: Sequence[str]
    installed: Sequence[str]
    provides: Mapping[str, list[str]]
    """The modules of each distribution."""
    modules: Mapping[str, str]
    compiled: Sequence[str]
    namespaces: Sequence[str]
    python: Sequence[str]
    standard: Sequence[str]
    """The standard library of the Pythons that the project supports."""
    ever_standard: Sequence[str]
