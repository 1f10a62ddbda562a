"""A DMN file as a tree of elements. All versions of the standard name them alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from .documents import Unreadable
from .feel import Unsupported

SOURCE = "{urn:forge:rules}source"
"""The extension element in which an export keeps the whole rules file."""
_LEAVE_OUT = "Change it in the model, or name the decisions that you need with --only."


def parse_dmn(data: bytes, place: str) -> Element:
    """DMN's own elements lose their namespace."""
    try:
        root = fromstring(data, forbid_dtd=True)
    except (ParseError, LookupError) as error:
        raise Unreadable(place, f"This is not XML: {error}.", "Save the model again as a .dmn file.") from None
    except DefusedXmlException:
        raise Unreadable(place, "It has a DOCTYPE, which no DMN model needs.", "Remove it.") from None
    except ValueError as error:
        raise Unreadable(place, f"It cannot be decoded: {error}.", "Save it as UTF-8.") from None
    namespace, _, tag = root.tag.rpartition("}")
    if tag != "definitions" or "omg.org/spec/DMN/" not in namespace:
        raise Unreadable(place, "This is not a DMN model.", "Give a file whose root is DMN's `definitions`.")
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{namespace}}}")
    return root


def name_of(element: Element | None) -> str:
    return "" if element is None else " ".join(element.get("name", "").split())


def feel_in(element: Element | None) -> str:
    """The text of an expression or a cell."""
    if element is None:
        return ""
    check_is_feel(element)
    return (element.findtext("text") or "").strip()


def check_is_feel(element: Element) -> None:
    if "feel" not in (language := element.get("expressionLanguage", "feel")).lower():
        raise Unsupported(f"It is written in {language}, and only FEEL is read.")


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Reports what is not supported as a fault of this part of the model."""
    try:
        yield
    except Unsupported as reason:
        raise Unreadable(place, str(reason), _LEAVE_OUT) from None
    except RecursionError:
        raise Unreadable(place, "It is nested too deeply.", _LEAVE_OUT) from None
