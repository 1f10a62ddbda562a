"""`forge verify` and `forge sign`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import Exit, UsageError
from ...core.text import count, printable
from .output import Json, console, print_json

if TYPE_CHECKING:
    from ...compiler import Verification

app = typer.Typer()

Built = Annotated[Path, typer.Argument(metavar="DIR", help="A built project.")]


@app.command()
def verify(
    folder: Built = Path(),
    signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require a signature by one of these allowed SSH signers.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check that a built project is still the one that was approved."""
    from ... import compiler
    from ...core.terminal import diagnostic

    result, screen = compiler.verify(folder, signers=signers), console()
    if as_json:
        approvals = [approval.model_dump() for approval in result.approvals]
        print_json({"verdict": "passed" if result.verified else "blocked"} | asdict(result) | {"approvals": approvals})
    elif result.verified:
        screen.print(printable("\n".join(_verification_lines(result))))
    else:
        for finding in result.findings:
            screen.print(diagnostic(finding), end="\n\n")
        screen.print("This is not the approved project.", style="bold red")
    raise typer.Exit(Exit.DONE if result.verified else Exit.BLOCKED)


@app.command()
def sign(
    folder: Built = Path(),
    key: Annotated[Path | None, typer.Option(help="An SSH key. Default: the setting `signing_key`.")] = None,
    as_json: Json = False,
) -> None:
    """Sign a built project's attestation with an SSH key."""
    from ...compiler import sign_project
    from ...core.settings import load_settings

    if (chosen := load_settings(signing_key=key).signing_key) is None:
        raise UsageError("There is no key to sign with.", "Give one, as in --key ~/.ssh/id_ed25519.")
    sign_project(folder, chosen)
    verify(folder, None, as_json)


def _verification_lines(result: "Verification") -> list[str]:
    lines = [f"The {count(result.files, 'file')} are those of the attestation."]
    for approval in result.approvals:
        how = ", automatically" if approval.automatic else ""
        lines.append(f"  {approval.of} {approval.sha256[:12]}: {approval.by}, {approval.at}{how}")
    lines += [f"The other packages in {name} were not checked." for name in result.environments]
    if result.journal_checked:
        lines.append(f"The journal of run {result.run} holds these approvals.")
    if result.signer and result.signer.principal:
        lines.append(f"Signed by {result.signer.principal}, an allowed signer, with {result.signer.key}.")
    elif result.signer:
        lines.append(f"Signed with {result.signer.key}. Whose key that is was not checked; --signers does that.")
    elif not result.journal_checked:
        lines.append("Who approved was not checked: the attestation is unsigned, and its run is not here.")
    return lines
