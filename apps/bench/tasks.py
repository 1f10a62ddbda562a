"""A task, and the calls on which it is judged. No model is shown a task's reference, calls or test."""

import ast
from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    id: str
    group: str
    text: str
    function: str
    reference: str = ""
    """Python that defines the right function. It runs only in the sandbox."""
    calls: tuple[str, ...] = ()
    """Where shipped code must agree with the reference."""
    test: str = ""
    """In place of a reference: Python that defines `check(candidate)`."""
    given: str = ""
    """Code that the task itself supplies."""


def function_in(call: str) -> str | None:
    """The name that `call` calls. None unless it is one call with literal arguments."""
    try:
        match ast.parse(call.strip(), mode="eval").body:
            case ast.Call(ast.Name(name), arguments, keywords) if all(each.arg for each in keywords):
                for argument in (*arguments, *(each.value for each in keywords)):
                    ast.literal_eval(argument)
                return name
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return None
