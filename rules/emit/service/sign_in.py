"""What `app.py` gains from built-in sign-in: the route that signs out, and the operator's commands."""

from ...model import Module, Operation, Route
from ...state import is_command

SIGN_OUT = '''\
@app.delete("/auth/token", status_code=204, operation_id="{id}", summary="Sign out", responses={{{responses}}})
def {name}({bearer}: {Bearer}, everywhere: bool = False) -> None:
    """Ends the token that is sent or, with `everywhere`, all tokens of its user."""
    {database}.write(lambda {db}: {end_tokens}({db}.table({tokens}), {db}.now, {bearer}, everywhere))'''
SIGN_OUT_ERRORS = {401: "InvalidToken", 422: "InvalidRequest", 503: "Unavailable"}
COMMAND_LINE = Route(method="GET", path="", status=200)
"""A command takes its arguments as a query does: by name, with no way to spell None."""


def signs_out(module: Module) -> bool:
    """Rules that declare the route themselves keep it."""
    taken = ((each.route.method, each.route.path) for each in module.operations if each.route)
    return bool(module.caller) and ("DELETE", "/auth/token") not in taken


def commands(module: Module) -> list[Operation]:
    return [each for each in module.operations if is_command(module, each)]
