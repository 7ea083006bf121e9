"""What surrounds a list and an error."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus


@dataclass
class Page:
    name: str
    items: list
    total: int
    offset: int
    size: int
    link: Callable  # From an offset to that page's URL.
    cursor: Callable

    @property
    def more(self):
        return self.offset + self.size < self.total

    @property
    def number(self):
        return self.offset // self.size + 1

    @property
    def count(self):
        return -(-self.total // self.size)

    @property
    def next_cursor(self):
        return self.cursor(self.offset + self.size) if self.more else None

    def links(self, *relations):
        offsets = {"self": self.offset, "first": 0, "last": max(self.count - 1, 0) * self.size}
        offsets |= {"next": self.offset + self.size} if self.more else {}
        offsets |= {"prev": self.offset - self.size} if self.offset else {}
        return {relation: self.link(offsets[relation]) for relation in relations if relation in offsets}


def _django(page):
    links = page.links("next", "prev")
    return {"count": page.total, "next": links.get("next"), "previous": links.get("prev"), "results": page.items}, {}


def _link_header(page):
    links = ", ".join(f'<{url}>; rel="{relation}"' for relation, url in page.links("prev", "next").items())
    return page.items, {"X-Total-Count": str(page.total)} | ({"Link": links} if links else {})


def _kaminari(page):
    meta = {"current_page": page.number, "next_page": page.number + 1 if page.more else None}
    return {page.name: page.items, "meta": meta | {"total_pages": page.count, "total_count": page.total}}, {}


def _laravel(page):
    shown = {"from": page.offset + 1 if page.items else None, "to": page.offset + len(page.items) or None}
    meta = {"current_page": page.number, "last_page": max(page.count, 1), "per_page": page.size, "total": page.total}
    links = dict.fromkeys(("first", "last", "prev", "next")) | page.links("first", "last", "prev", "next")
    return {"data": page.items, "links": links, "meta": meta | shown}, {}


def _spring(page):
    totals = {"totalElements": page.total, "totalPages": page.count, "size": page.size, "number": page.number - 1}
    ends = {"first": not page.offset, "last": not page.more, "numberOfElements": len(page.items)}
    return {"content": page.items, **totals, **ends, "empty": not page.items}, {}


def _hal(page):
    links = {relation: {"href": url} for relation, url in page.links("self", "prev", "next").items()}
    totals = {"size": page.size, "totalElements": page.total, "totalPages": page.count, "number": page.number - 1}
    return {"_embedded": {page.name: page.items}, "_links": links, "page": totals}, {}


def _content_range(page):
    shown = f"{page.offset}-{page.offset + len(page.items) - 1}" if page.items else "*"
    return page.items, {"Content-Range": f"{shown}/*"}


def _next_page_token(page):
    """Protocol Buffers' JSON leaves out whatever is empty."""
    members = {page.name: page.items, "nextPageToken": page.next_cursor, "totalSize": page.total}
    return {name: value for name, value in members.items() if value}, {}


# Each gives the body and the headers.
LISTS = {
    "django": _django,
    "link-header": _link_header,
    "kaminari": _kaminari,
    "laravel": _laravel,
    "spring": _spring,
    "hal": _hal,
    "content-range": _content_range,
    "aip": _next_page_token,
    "feathers": lambda page: ({"total": page.total, "limit": page.size, "skip": page.offset, "data": page.items}, {}),
    "items": lambda page: ({"items": page.items, "total": page.total, "has_more": page.more}, {}),
    "deep": lambda page: ({"success": True, "result": {"rows": page.items, "info": {"matched": page.total}}}, {}),
    "cursor": lambda page: ({"results": page.items, "next_cursor": page.next_cursor, "has_more": page.more}, {}),
    "slack": lambda page: ({page.name: page.items, "response_metadata": {"next_cursor": page.next_cursor or ""}}, {}),
}

WORDINGS = {
    "not_found": [
        "Not found.",
        "No such {noun}: '{value}'",
        "Couldn't find {Noun} with 'id'={value}",
        "{Noun} not found",
    ],
    "missing": ["This field is required.", "Missing required param: {field}.", "{field} must not be blank"],
    "invalid": ['"{value}" is not a valid choice.', "{field} must be one of: {choices}", "Invalid {field}: {value}"],
    "duplicate": ["{noun} with this {field} already exists.", "{Noun} '{value}' already exists", "{field} is taken"],
    "stale": ["The {noun} was changed by someone else.", "Precondition failed"],
    "referenced": ["Cannot delete a {noun} that still has {children}.", "{Noun} {value} is still in use"],
}


@dataclass
class Failure:
    kind: str
    status: int
    message: str
    field: str | None
    path: str
    time: object

    @property
    def phrase(self):
        return HTTPStatus(self.status).phrase


def _by_field(error):
    return {error.field: [error.message]}


def _problem_details(error):
    return {
        "type": "about:blank",
        "title": error.phrase,
        "status": error.status,
        "detail": error.message,
        "instance": error.path,
    }


def _spring_error(error):
    said = {"error": error.phrase, "message": error.message, "path": error.path}
    return {"timestamp": error.time, "status": error.status} | said


def _feathers_error(error):
    name = error.phrase.replace(" ", "")
    class_name = error.phrase.lower().replace(" ", "-")
    return {"name": name, "message": error.message, "code": error.status, "className": class_name}


ERRORS = {
    "django": lambda error: _by_field(error) if error.field else {"detail": error.message},
    "rails": lambda error: {"errors": _by_field(error)} if error.field else {"error": error.message},
    "message": lambda error: {"message": error.message},
    "coded": lambda error: {"error": {"code": error.kind.upper(), "message": error.message, "field": error.field}},
    "problem": _problem_details,
    "spring": _spring_error,
    "feathers": _feathers_error,
}
