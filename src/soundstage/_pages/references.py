"""The files that stored pages, style sheets and scripts refer to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import can_ada

from soundstage._pages import webpack
from soundstage._pages.documents import read_document
from soundstage._pages.site import EXTENSIONS, Entry, Site

_IN_STYLE = re.compile(r"""(?:url\(\s*["']?|@import\s*["'])([^"'()\s]{1,2000})""")
# A bare name, such as "node.js", is seldom a file, so the text must have a folder.
_IN_SCRIPT = re.compile(rf"""["'`](?=[\w.:@~-]*+/)([\w./:@~%+-]{{1,500}}\.(?:{EXTENSIONS})(?:\?[\w=&.-]*)?)["'`]""")


def needed_by(site: Site, page: Entry) -> list[str]:
    """The URLs of the scripts and style sheets that a page names."""
    document = read_document(site.body(page))
    return list(_resolved(document.needs, joined(page.url, document.base) or page.url))


def referred_to(site: Site) -> Iterator[str]:
    """Every URL, those of pages first. Some in scripts are guesses."""
    for page in site.pages:
        yield from _in_page(site, page)
    assets = [entry for entry in site.entries.values() if entry.kind == "asset" and entry.status == 200]
    scripts = {each.url: site.body(each).decode(errors="replace") for each in assets if each.is_script}
    loaded = sorted({chunk for script in scripts.values() for chunk in webpack.loaded_ids(script)})
    for url, script in scripts.items():
        yield from _in_script(script, url, loaded)
        # A script that sets an element's source names it from the page, and not from itself.
        nested = [name for name in _IN_SCRIPT.findall(script) if name.startswith("./") and "/" in name[2:]]
        yield from _resolved(nested, next((page.url for page in site.pages if page.status == 200), url))
    for sheet in (each for each in assets if each.type == "text/css"):
        yield from _resolved(_IN_STYLE.findall(site.body(sheet).decode(errors="replace")), sheet.url)
    for redirect in (each for each in site.entries.values() if each.location):
        yield from _resolved([redirect.location], redirect.url)


def joined(base: str, reference: str) -> str | None:
    """The HTTP URL that a browser would ask for."""
    try:
        url = str(can_ada.parse(base) + reference).partition("#")[0]
    except (ValueError, TypeError):  # Not a URL, so no browser asks for it.
        return None
    return url if url.startswith(("http://", "https://")) else None


def _in_page(site: Site, page: Entry) -> Iterator[str]:
    document = read_document(site.body(page))
    base = joined(page.url, document.base) or page.url
    yield from _resolved([*document.needs, *document.uses, *_IN_STYLE.findall("".join(document.inline_styles))], base)
    for script in document.inline_scripts:
        yield from _in_script(script, base, [])


def _in_script(script: str, url: str, loaded: list[str]) -> Iterator[str]:
    names = [*_IN_SCRIPT.findall(script), *webpack.chunk_names(script, loaded)]
    return _resolved((_from_root(name, url) for name in names), url)


def _from_root(name: str, url: str) -> str:
    """Bundlers name a chunk from the application's root, which is where the script's own path has its first folder."""
    folder, slash, _ = name.partition("/")
    root, found, _ = url.partition("?")[0].rpartition(f"/{folder}/")
    return f"{root}/{name}" if slash and folder.strip(".") and found and root.count("/") >= 2 else name


def _resolved(references: Iterable[str], base: str) -> Iterator[str]:
    return (url for each in references if not each.startswith("#") and (url := joined(base, each)))
