"""The first line of Forge's comments, which readers do not see. It is how a fresh machine takes up an issue."""

import base64
import re
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from .target import Target

_MARKER = re.compile(r"<!-- forge:1 (rules|change|question|choice|status)((?: \w+)*)(?: =([\w+/=]+))? -->\n")
_LONGEST_STATE = 24_000


class State(BaseModel, frozen=True):
    target: Target = Target()
    source: str = ""
    """The hash of the request that the replies are for."""
    replies: dict[str, Any] = {}
    """What the models said. A model that is asked again may propose something else than what was approved."""


class Marker(NamedTuple):
    kind: str
    keys: tuple[str, ...] = ()
    state: State = State()

    def line(self) -> str:
        """Replies that would crowd out the text are left out, and are then asked for again."""
        packed = base64.b64encode(self.state.model_dump_json(exclude_defaults=True).encode()).decode()
        if len(packed) > _LONGEST_STATE and self.state.replies:
            return self._replace(state=State(target=self.state.target)).line()
        state = [f"={packed}"] if self.state != State() else []
        return f"<!-- {' '.join(('forge:1', self.kind, *self.keys, *state))} -->\n"


def read_marker(comment: str) -> tuple[Marker, str] | None:
    """With the rest of the comment. One whose state is damaged has no keys, and so stands for nothing."""
    if not (found := _MARKER.match(comment)):
        return None
    with suppress(ValueError):
        state = State.model_validate_json(base64.b64decode(found[3]) if found[3] else "{}")
        return Marker(found[1], tuple(found[2].split()), state), comment[found.end() :]
    return Marker(found[1]), ""
