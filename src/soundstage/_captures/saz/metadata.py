"""A session's XML metadata as a tree of nodes: `name`, `attributes`, and `children` that are nodes or text."""

from __future__ import annotations

from typing import Any, NoReturn
from xml.parsers import expat

from soundstage._captures.native import withhold
from soundstage._captures.records import most_values
from soundstage._limits import NESTING, exceeded

Node = dict[str, Any]

# Each element takes two levels of JSON, and the record above it takes some too.
_DEEPEST = NESTING // 2 - 1
# The session flag from which Fiddler answers an authentication challenge: "user:password".
_CREDENTIAL_FLAG = "x-autoauth"


class NotXml(Exception):
    """Says why, without quoting the text."""


def read_metadata(content: bytes, where: str) -> Node:
    if content.count(b"<") + content.count(b"=") > most_values():
        raise exceeded("record_bytes", f"The memory needed for {where}")
    document: Node = {"children": []}
    open_nodes = [document]

    def start(name: str, attributes: dict[str, Any]) -> None:
        if len(open_nodes) > _DEEPEST:
            raise NotXml(f"it nests deeper than {_DEEPEST} elements")
        if attributes.get("N", "").lower() == _CREDENTIAL_FLAG and "V" in attributes:
            attributes["V"] = withhold(attributes["V"])
        node = {"name": name, "attributes": attributes, "children": []}
        open_nodes[-1]["children"].append(node)
        open_nodes.append(node)

    def end(_: str) -> None:
        node = open_nodes.pop()
        node["children"] = _joined(node["children"])

    def refuse_doctype(*_: object) -> NoReturn:
        raise NotXml("it has a DOCTYPE, which Fiddler never writes and which could define XML entities")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: open_nodes[-1]["children"].append(text)
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise NotXml(f"it is not valid XML ({error})") from error
    except (ValueError, LookupError) as error:
        raise NotXml("it declares an XML encoding that cannot be read") from error
    root: Node = document["children"][0]
    return root


def _joined(children: list[Node | str]) -> list[Node | str]:
    """Adjacent text as one string, so that a sensitive value is never split between two. Indentation is dropped."""
    joined: list[Node | str] = []
    run: list[str] = []
    for each in [*children, None]:
        if isinstance(each, str):
            run.append(each)
            continue
        if (text := "".join(run)).strip():
            joined.append(text)
        run.clear()
        if each is not None:
            joined.append(each)
    return joined
