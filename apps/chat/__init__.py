"""`forge chat`: a saved conversation about one project, with tools."""

from .conversation import Chat
from .transcript import Turn

__all__ = ["Chat", "Turn"]
