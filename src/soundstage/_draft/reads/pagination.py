"""The arguments that cut a page out of a list."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set

from soundstage._draft.reads.samples import Sample
from soundstage._draft.recording.totals import USUAL_SIZES
from soundstage._rules.criteria import PAGING_KINDS
from soundstage._rules.model import Listing, Role
from soundstage._rules.paging import OWN_CURSOR, decoded_cursor
from soundstage._rules.paths import readings
from soundstage._values import leaves, listed, text
from soundstage._wire import clocks, conventions
from soundstage._wire.words import folded, last_part

_NAMES = {
    "limit": conventions.LIMIT,
    "page": conventions.PAGE,
    "offset": conventions.OFFSET,
    "end": conventions.END,
}


def find_pagination(listing: Listing, samples: Sequence[Sample]) -> None:
    names = dict.fromkeys(name for sample in samples for name in sample.arguments)
    # Beside a plain `limit`, a `count` is something else.
    for name in sorted(names, key=lambda each: folded(last_part(each)) == "count"):
        own = [sample for sample in samples if name in sample.arguments]
        if kind := _kind(listing, name, own):
            listing.roles[name] = Role(kind)  # type: ignore[arg-type]
    _find_unusual_values(listing, samples)
    _find_sizes(listing, samples)
    _find_cursor_style(listing, samples)
    mark_whole(listing, samples)


def mark_whole(listing: Listing, samples: Sequence[Sample]) -> None:
    for sample in samples:
        sample.is_whole = _is_whole(listing, sample)


def paging_of(listing: Listing, sample: Sample) -> dict[str, str]:
    sent = ((role.kind, sample.arguments.get(name)) for name, role in listing.roles.items())
    return {kind: text(value) for kind, value in sent if kind in PAGING_KINDS and value not in (None, "")}


def _kind(listing: Listing, name: str, samples: list[Sample]) -> str | None:
    spelled = folded(last_part(name))
    numbers = [(int(text(s.arguments[name])), s) for s in samples if text(s.arguments[name]).isdecimal()]
    taken = {role.kind for other, role in listing.roles.items() if any(other in each.arguments for each in samples)}
    caps = bool(numbers) and all(len(s.shown) <= number for number, s in numbers if number)
    fills = sum(len(s.shown) == number for number, s in numbers)
    is_numeric = 2 * len(numbers) >= len(samples)
    if (
        spelled in conventions.LIMIT
        and "limit" not in taken
        and (caps or not numbers)
        and (
            fills
            or spelled not in conventions.OFFSET
            or not any(folded(n) in conventions.LIMIT - {spelled} for s in samples for n in s.arguments)
        )
    ):
        return "limit" if numbers or all(text(s.arguments[name]) in ("all", "-1") for s in samples) else None
    for kind in ("page", "offset", "end") if is_numeric else ():
        if spelled in _NAMES[kind] and kind not in taken:
            return kind
    if spelled == "last" and caps and "limit" not in taken:
        return "last"
    return _kind_of_position(listing, name, samples, spelled, numbers, taken, caps, fills)


def _kind_of_position(
    listing: Listing,
    name: str,
    samples: list[Sample],
    spelled: str,
    numbers: list[tuple[int, Sample]],
    taken: Set[str],
    caps: bool,
    fills: int,
) -> str | None:
    """A cursor, or a number that only the answers show to be about paging."""
    if spelled in ("before", "endingbefore") and any(
        _was_given(text(s.arguments[name]), s) and not clocks.read(s.arguments[name]) for s in samples
    ):
        return "before"
    is_field = last_part(name) in samples[0].scope.rows.model.types[listing.type].fields
    if not is_field and (spelled in conventions.CURSOR or (spelled in conventions.PAGE and not numbers)):
        given = [_was_given(text(s.arguments[name]), s) for s in samples if s.arguments[name]]
        return "cursor" if any(given) or spelled not in ("after", "next", "token") else None
    if any(readings(samples[0].scope.rows.model, listing.type, name)):
        return None
    if len(numbers) == len(samples) and "offset" not in taken and any(_follows_on(name, *each) for each in numbers):
        return "offset"
    return _kind_by_behaviour(numbers, taken, caps and fills == len(numbers)) if len(numbers) == len(samples) else None


def _follows_on(name: str, number: int, sample: Sample) -> bool:
    """Whether the same call without this argument showed just that many, and all of them others."""
    others = {other: value for other, value in sample.seen.tree.items() if other != name}
    first = [set(seen.shown) for seen in sample.seen.op.examples if seen.tree == others]
    return (
        number > 1 and bool(sample.shown) and any(len(e) == number and e.isdisjoint(sample.seen.shown) for e in first)
    )


def _kind_by_behaviour(numbers: list[tuple[int, Sample]], taken: Set[str], fills: bool) -> str | None:
    """For a name that no convention has."""
    if fills and "limit" not in taken and all(number > 1 for number, _ in numbers):
        is_cut = all(s.total is None or s.total > number for number, s in numbers)
        return "limit" if is_cut and all(len(s.pool) > number for number, s in numbers) else None
    keeps_total = all(s.total is not None and s.total == len(s.pool) and len(s.shown) < s.total for _, s in numbers)
    if keeps_total and not taken & {"page", "offset"}:
        return "page" if all(0 < number <= 3 for number, _ in numbers) else "offset"
    return None


def _was_given(value: str, sample: Sample) -> bool:
    earlier = [seen for seen in sample.seen.op.calls if seen.at < sample.seen.at][-5:]
    given = (text(each) for seen in earlier for _, each in leaves([seen.body, seen.headers]))
    return any(value == each or (len(value) > 3 and value.rstrip("=") in each) for each in given)


def _find_unusual_values(listing: Listing, samples: Sequence[Sample]) -> None:
    for name, role in listing.roles.items():
        for sample in samples:
            spelled = text(sample.arguments.get(name, "1"))
            if role.kind == "limit" and spelled in ("all", "-1", "0"):
                role.cases[spelled] = 0 if spelled == "0" and not sample.shown else -1
            elif role.kind == "page" and spelled == "0" and sample.shown:
                listing.first_page = 0
            elif role.kind in ("page", "offset") and name in sample.arguments and spelled == "1":
                _find_origin(listing, name, sample, samples)
        if role.kind == "offset" and folded(last_part(name)) == "startindex":
            role.operator = "from 1"


def _find_origin(listing: Listing, name: str, sample: Sample, samples: Sequence[Sample]) -> None:
    """Whether 1 means the first, which a call that leaves the argument out shows."""
    others = {other: value for other, value in sample.arguments.items() if other != name}
    for plain in [each for each in samples if each.arguments == others and each.shown and sample.shown]:
        is_first = plain.shown[0].key == sample.shown[0].key
        if plain.scope.rows is sample.scope.rows and listing.roles[name].kind == "page":
            listing.first_page = int(is_first)
        elif is_first:
            listing.roles[name].operator = "from 1"


def _find_sizes(listing: Listing, samples: Sequence[Sample]) -> None:
    _note_cut_pages(listing, samples)
    plain = [len(each.shown) for each in samples if not paging_of(listing, each)]
    listing.page_size = None if max(plain, default=0) > (listing.page_size or 0) else listing.page_size
    listing.page_size = listing.page_size or _stated_size(listing, samples)
    for sample in samples:
        asked, told = paging_of(listing, sample).get("limit", ""), _told_size(sample)
        listing.largest_page = (
            told
            if asked.isdecimal() and told and told < int(asked) and told in USUAL_SIZES and told > len(sample.shown)
            else listing.largest_page
        )
    later = [each for each in samples if paging_of(listing, each).keys() == {"page"} and each.total is not None]
    if (
        listing.page_size
        and later
        and all(len(each.shown) in (listing.page_size, (each.total or 0) % listing.page_size) for each in later)
    ):
        listing.paged_size = None
    # Where only the calls that ask for a page are told the total, the others are not cut.
    is_told = {bool(paging_of(listing, each)) for each in samples if each.total is not None}
    if listing.paged_size and max(plain, default=0) <= listing.paged_size and (is_told != {True} or not plain):
        listing.page_size = listing.page_size or listing.paged_size
    listing.paged_size = None if listing.paged_size == listing.page_size else listing.paged_size


def _note_cut_pages(listing: Listing, samples: Sequence[Sample]) -> None:
    for sample in samples:
        paging, count = paging_of(listing, sample), len(sample.shown)
        is_first = _is_first(listing, paging)
        is_cut = sample.total is not None and sample.total > count and is_first
        if "limit" in paging or "end" in paging:
            if is_cut and paging.get("limit", "").isdecimal() and 10 <= count < int(paging["limit"]):
                listing.largest_page = count
            continue
        unlimited = [len(s.shown) for s in samples if paging_of(listing, s).keys() == paging.keys()]
        has_more = (
            len(sample.pool) > count and count in USUAL_SIZES and count == max(unlimited) and sample.total is None
        )
        is_middle = (
            count in USUAL_SIZES and not is_first and count == max(unlimited) and (sample.total or 10**9) > 2 * count
        )
        if count and (is_cut or has_more or is_middle):
            listing.paged_size = count if "page" in paging else listing.paged_size
            listing.page_size = listing.page_size if "page" in paging else count


def _stated_size(listing: Listing, samples: Sequence[Sample]) -> int | None:
    told = [
        (_told_size(each), len(each.shown))
        for each in samples
        if not any(folded(last_part(n)) in conventions.LIMIT for n in each.arguments)
    ]
    told = [each for each in told if each[0] is not None]
    # Some applications tell the size of this page, and not the size asked for.
    return (
        next((size for size, count in told if size and size >= max(count, 2)), None)
        if len({size for size, _ in told}) == 1
        else None
    )


def _told_size(sample: Sample) -> int | None:
    body = sample.seen.body if isinstance(sample.seen.body, dict) else {}
    for path, value in leaves({name: each for name, each in body.items() if not isinstance(each, list)}):
        says_size = folded(str(path[-1])) in ("limit", "perpage", "pagesize", "itemperpage", "maxresult")
        if says_size and type(value) is int and len(path) <= 3:
            return value
    return None


def _is_first(listing: Listing, paging: dict[str, str]) -> bool:
    page, is_from_one = paging.get("page", "0"), any(role.operator == "from 1" for role in listing.roles.values())
    return (
        paging.keys().isdisjoint(("cursor", "last", "before"))
        and paging.get("offset", "0") in ("0", str(int(is_from_one)))
        and page in ("0", str(listing.first_page))
    )


def _is_whole(listing: Listing, sample: Sample) -> bool:
    paging, count = paging_of(listing, sample), len(sample.shown)
    if not _is_first(listing, paging) or ("end" in paging and text(count) == paging["end"]):
        return False
    if sample.total is not None and (sample.total > count or _total_is_of_all(sample)):
        return sample.total == count
    size = listing.paged_size if "page" in paging and listing.paged_size else listing.page_size
    limit = int(paging["limit"]) if paging.get("limit", "").isdecimal() else None if "limit" in paging else size
    return not limit or count < limit


def _total_is_of_all(sample: Sample) -> bool:
    """A `count` may be only that of this page."""
    return "total" in text([sample.seen.headers, sample.seen.body])[:20_000].lower()


def _find_cursor_style(listing: Listing, samples: Sequence[Sample]) -> None:
    for name, role in listing.roles.items():
        if role.kind != "cursor":
            continue
        role.operator, offsets = OWN_CURSOR, dict[str, int]()
        for at, sample in enumerate(samples):
            cursor = text(sample.arguments.get(name) or "")
            others = {k: v for k, v in sample.arguments.items() if k != name}
            alike = [s for s in samples[:at] if {k: v for k, v in s.arguments.items() if k != name} == others]
            if cursor and alike:
                before = alike[-1]
                offset = offsets[cursor] = offsets.get(text(before.arguments.get(name) or ""), 0) + len(before.shown)
                role.operator = _style(cursor, offset, before, sample) or role.operator
        if role.operator == OWN_CURSOR:
            listing.cursors = offsets


def _style(cursor: str, offset: int, before: Sample, sample: Sample) -> str | None:
    if before.shown and cursor == before.shown[-1].key:
        return "after"
    if sample.shown and cursor == sample.shown[0].key:
        return "from"
    keyset = _keyset_style(cursor, before) if before.shown else None
    if keyset and ("{keyset}" in keyset or str(offset) != before.shown[-1].key):
        return keyset
    kind = "base64 " if len(cursor) % 4 == 0 else "base64url "
    for prefix, spelled in (("", cursor), (kind, decoded_cursor(cursor))):
        for number, slot in ((offset, "{}"), (offset - 1, "{-1}")):
            if re.findall(r"\d+", spelled) == [str(number)]:
                return prefix + spelled.replace(str(number), slot)
    return None


def _keyset_style(cursor: str, before: Sample) -> str | None:
    """A cursor that holds the last item's key, perhaps after the sort and the item's values for it."""
    inner, key = decoded_cursor(cursor), before.shown[-1].key
    place = re.search(rf'\[(?:[^\[\]]*,)?"?{re.escape(key)}"?\]', inner)
    sorts = [text(each).lower() for value in before.arguments.values() for each in listed(value)]
    if place and (named := next((each for each in sorts if f'"{each}"' in inner[: place.start()]), None)):
        return "keyset " + inner[: place.start()].replace(named, "{sort}") + "{keyset}" + inner[place.end() :]
    is_whole = re.search(rf"(?<![A-Za-z0-9]){re.escape(key)}(?![A-Za-z0-9])", inner) and not key.isdigit()
    return "keyset " + inner.replace(key, "{key}") if is_whole or re.findall(r"\d+", inner) == [key] else None
