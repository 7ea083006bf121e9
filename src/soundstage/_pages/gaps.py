"""What a site lacks: told to whoever builds it, and fetched by a survey."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._files import write_whole
from soundstage._pages import archive, references
from soundstage._pages.addresses import OTHER_ORIGINS
from soundstage._pages.collecting import add_asset, is_page, url_of
from soundstage._pages.lookup import Assets
from soundstage._pages.site import ASSET_PATH, Entry, Site

_LISTED = 10
_HOW = (
    "Record again with the browser's cache disabled, and save the HAR with content; `soundstage record URL` does both."
)


def has_pages(folder: Path) -> bool:
    return (folder / archive.FILE_NAME).exists()


def missing_assets(folder: Path, origin: str | None = None, wanted: Sequence[str] = ()) -> list[str]:
    """The path and query of each file on `origin` that the environment's pages and assets refer to, and that it lacks.

    `origin` is a recorded one, by default the pages' own. What is fetched may refer to more, so ask until none is left.
    `wanted` are further targets, which a browser asked for.
    """
    site = archive.read_site(folder)
    return [] if site is None else _missing(site, origin or site.origin, wanted)


def add_assets(folder: Path, fetched: Iterable[Exchange]) -> int:
    """Store scrubbed answers to `missing_assets`, as of the recorded origin, and give how many were assets.

    A file that the application lacks too is then a 404, and no refusal. The others are noted, so that they are not
    listed again. A server's own failure is not: it may pass.
    """
    site = archive.read_site(folder)
    if site is None:
        return 0
    added = 0
    for exchange in fetched:
        # A single-page application answers an unknown path with its shell.
        if exchange.status == 404 or (exchange.status == 200 and exchange.response.media_type == "text/html"):
            absent = Entry(exchange.origin, url_of(exchange).removeprefix(exchange.origin), status=404)
            site.entries.setdefault(absent.url, absent)
        elif exchange.response.media_type != "text/html":
            add_asset(site, exchange)
            added += url_of(exchange) in site.entries
        if url_of(exchange) not in site.entries and (exchange.status or 500) < 500 and exchange.status != 429:
            site.tried.add(url_of(exchange))
    write_whole(folder / archive.FILE_NAME, archive.archive_bytes(site))
    return added


def notices(site: Site, exchanges: Sequence[Exchange]) -> Iterator[dict[str, Any]]:
    """A build's warnings about the pages that may break."""
    lost = (each for each in exchanges if is_page(each) and each.origin == site.origin)
    places = [f"{url.removeprefix(site.origin)} is not whole" for url in map(url_of, lost) if url not in site.entries]
    assets = Assets(site)
    for page in site.pages:
        if lacks := [url for url in references.needed_by(site, page) if not assets.at(url)]:
            more = f" and {len(lacks) - 1} more" if lacks[1:] else ""
            places.append(f"{page.path} lacks {lacks[0].removeprefix(site.origin).partition('?')[0]}{more}")
    if places:
        yield _notice("pages-incomplete", "Pages that may break", list(dict.fromkeys(places)), _HOW)
    elif code := [target for target in _missing(site, site.origin) if target.endswith((".js", ".mjs", ".css"))]:
        advice = "A screen that loads one will break. Open it while recording, or let `refine --live` fetch them."
        yield _notice("chunks-unrecorded", "Scripts and style sheets that were named but not recorded", code, advice)


def _missing(site: Site, origin: str, wanted: Sequence[str] = ()) -> list[str]:
    """Only a path that names a file is safe to ask for unprompted."""
    assets = Assets(site)
    asked = (origin + target for target in wanted if not target.startswith(OTHER_ORIGINS))
    own = (url for url in dict.fromkeys([*asked, *references.referred_to(site)]) if url.startswith(f"{origin}/"))
    lacking = (url for url in own if url not in site.tried and not assets.at(url))
    return [url.removeprefix(origin) for url in lacking if ASSET_PATH.search(url.partition("?")[0])]


def _notice(code: str, what: str, places: list[str], advice: str) -> dict[str, Any]:
    more = "; ..." if len(places) > _LISTED else ""
    message = f"{what}: {len(places):,} ({'; '.join(places[:_LISTED])}{more}). {advice}"
    return {"code": code, "message": message, "count": len(places), "pointers": places[:_LISTED]}
