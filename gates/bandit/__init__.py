"""The bandit gate: code that is unsafe in a well-known way."""

from dataclasses import replace
from itertools import filterfalse

from ...core.findings import Finding
from ...core.text import count
from .. import analysis
from ..guest.reply import Reply
from ..protocol import Context, Defect, Outcome
from .guest import BanditJob, InjectionJob, TracedFault

TOOL = "bandit"
COMPARES_BASE = False
DEFECT = Defect("a shell command", "src/patient/shell.py", "import os\n\nos.system(input())\n")

_ADVICE = {
    "B102 B307": (
        "Text is run as code, so whoever controls the text controls the program.",
        "Parse the text instead, with `ast.literal_eval` or `json.loads`, or pick a function from a table.",
    ),
    "B103": ("Other users may write or run the file.", "Give it the narrowest mode that works, such as 0o600."),
    "B104": ("The server listens on every network interface.", "Bind to 127.0.0.1, or to a configured address."),
    "B108 B306": (
        "Another user can guess the temporary path and get there first.",
        "Use `tempfile.NamedTemporaryFile` or `tempfile.TemporaryDirectory`.",
    ),
    "B113": ("A request with no time limit can hang for ever.", "Pass `timeout=`."),
    "B201": ("Flask's debugger lets any visitor run code.", "Remove `debug=True`."),
    "B202": ("An archive can write outside the folder that it is unpacked in.", 'Pass `filter="data"`.'),
    "B301 B302 B614": (
        "Loading this format runs code that the data names.",
        "Use a format that holds only data, such as JSON or safetensors.",
    ),
    "B303 B324": (
        "The hash is broken: collisions can be made at will.",
        "Use SHA-256. If the hash protects nothing, say so with `usedforsecurity=False`.",
    ),
    "B304 B305 B413 B505": (
        "The cipher, mode, key size or library no longer protects data.",
        "Use AES-GCM, or RSA of at least 2048 bits, from the `cryptography` package.",
    ),
    "B308 B701 B702 B703 B704": (
        "Text reaches HTML without being escaped, so it can carry a script.",
        "Escape it. For Jinja pass `autoescape=True` or `autoescape=select_autoescape()`.",
    ),
    "B310": ("`urlopen` also opens `file:` addresses.", "Check that the scheme is https, or use an HTTP client."),
    "B312 B321 B401 B402 B415 B508 B509": (
        "The protocol sends passwords and data in the clear.",
        "Use its encrypted successor: SSH, SFTP, HTTPS or SNMPv3.",
    ),
    "B313 B314 B315 B316 B317 B318 B319 B411": (
        "Crafted XML can exhaust memory or read local files.",
        "Parse it with `defusedxml`.",
    ),
    "B323 B501 B507": (
        "The other end's identity is not checked, so anyone in between can pose as it.",
        "Keep verification on. Name the certificate or host key that you trust.",
    ),
    "B412": ("The CGI handler takes a proxy address from a request header.", "Serve the application by WSGI."),
    "B502 B503": ("This version of SSL or TLS is broken.", "Use `ssl.create_default_context()`."),
    "B506": ("This YAML loader builds any Python object that the data names.", "Use `yaml.safe_load`."),
    "B601 B602 B604 B605 B609": (
        "A shell reads the command, so any text in it can run other commands.",
        "Pass a list of arguments to `subprocess.run`, without `shell=True`.",
    ),
    "B608 B610 B611": (
        "SQL is built from strings, so a value can change the query.",
        "Pass the values as parameters of the query. Take the name of a table or a column from a fixed set.",
    ),
    "B612": ("The logging listener runs code that is sent to it.", "Pass `verify=`, or read the settings from a file."),
    "B613": (
        "A bidirectional control character makes the code look different from how it runs.",
        "Remove it, or write it as an escape.",
    ),
    "B615": ("The download may change under you.", "Pass `revision=` with a commit hash."),
}
_HELP = {code: help for codes, (_, help) in _ADVICE.items() for code in codes.split()}

EXPLANATIONS = analysis.EXPLANATIONS | {
    code: f"{why} {help} Once it is reviewed and safe, mark the line `# nosec {code}`."
    for codes, (why, help) in _ADVICE.items()
    for code in codes.split()
}


def run(context: Context) -> Outcome:
    strict = context.settings.strict
    reply = analysis.analyse_each(context, analysis.require_sources(context), BanditJob(strict=strict))
    if suspects := [path for path in reply.examined if reply.data[path]]:
        _merge(reply, _trace_injection(context, suspects))
    for findings in (reply.findings, reply.suppressed):
        findings[:] = [replace(found, help=_HELP.get(found.code, "Use a safe equivalent.")) for found in findings]
    blocks = "HIGH and MEDIUM block" if strict else "HIGH blocks"
    return analysis.outcome(f"{count(len(reply.examined), 'file')}; {blocks}", reply)


def _trace_injection(context: Context, files: list[str]) -> Reply[list[TracedFault]]:
    """Data may come through any file, so unlike bandit's verdicts these are not kept by file."""
    project = context.project
    scripts = {path: path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".") for path in project.scripts}
    modules = scripts | dict(project.modules)
    return analysis.analyse(context, InjectionJob(modules=modules, project_files=project.files), files)


def _merge(reply: Reply[bool], traced: Reply[list[TracedFault]]) -> None:
    """A traced fault takes the place of what bandit says about the same statement."""

    def is_traced(found: Finding) -> bool:
        faults = traced.data.get(found.path, ())
        return any(found.code == code and first <= found.line <= last for code, first, last in faults)

    reply.findings = [*filterfalse(is_traced, reply.findings), *traced.findings]
    reply.suppressed = [*filterfalse(is_traced, reply.suppressed), *traced.suppressed]
    reported = {found.path for found in reply.unchecked}
    reply.unchecked += [found for found in traced.unchecked if found.path not in reported]
