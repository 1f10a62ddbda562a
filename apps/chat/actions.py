"""What the model may reply with: one use of a tool, or its answer."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, RootModel

Text = Annotated[str, Field(min_length=1, max_length=20_000)]


class Read(BaseModel, extra="forbid"):
    tool: Literal["read"]
    path: Text
    line: int = Field(1, ge=1)


class Search(BaseModel, extra="forbid"):
    tool: Literal["search"]
    text: Text


class Patch(BaseModel, extra="forbid"):
    tool: Literal["patch"]
    path: Text
    old: str
    new: str


class Shell(BaseModel, extra="forbid"):
    tool: Literal["run"]
    command: Text


class Gate(BaseModel, extra="forbid"):
    tool: Literal["gate"]
    name: Text


class Impact(BaseModel, extra="forbid"):
    tool: Literal["impact"]
    symbol: Text


class Start(BaseModel, extra="forbid"):
    tool: Literal["start"]
    kind: Literal["compile", "edit", "new", "plan"]
    request: Text


class Say(BaseModel, extra="forbid"):
    tool: Literal["say"]
    text: Text
    changed: list[str] = []
    checks_pass: bool = False


class Action(
    RootModel[Annotated[Read | Search | Patch | Shell | Gate | Impact | Start | Say, Field(discriminator="tool")]]
):
    pass
