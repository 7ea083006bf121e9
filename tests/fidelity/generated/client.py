"""A client of a generated application, which writes down what it sends and gets."""

from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlencode

from fidelity.generated.queries import text
from fidelity.generated.store import Op, Problem
from support.har import call


class Client:
    def __init__(self, store, convention):
        self.store, self.convention, self.schema = store, convention, store.schema
        self.entries = []
        self.ops = []  # One for each entry.
        self.problems = []

    def do(self, op):
        """The result, or None after an error."""
        result, sent, got = self._exchange(op)
        self._record(op, sent, got)
        return result

    def batch(self, ops):
        _, sent, got = zip(*map(self._exchange, ops), strict=True)
        together = [replace(messages[0], body=[each.body for each in messages]) for messages in (sent, got)]
        self._record(ops[0], *together)

    def get(self, row, **options):
        return self.do(Op("get", row.kind, row, **options))

    def list(self, kind, parent=None, *, pages=10, **options):
        """Page to the end, or as far as `pages`."""
        op = Op("list", kind, parent=parent, **options)
        size = op.size or self.convention.page_size
        for page in range(pages):
            rows = self.do(replace(op, offset=page * size))
            if rows is None or (page + 1) * size >= len(rows):
                return

    def list_around(self, row):
        """The list in which a row stands, or stood."""
        if row.parent is None or self.convention.nesting != "flat":
            self.list(row.kind, row.parent)
        else:
            self.list(row.kind, where=((row.kind.parent, "eq", row.parent),))

    def create(self, kind, values):
        values = dict(values)
        parent = values.pop(kind.parent.name) if kind.parent and self.convention.nesting != "flat" else None
        return self.do(Op("create", kind, values=values, parent=parent))

    def update(self, row, changes, *, without=(), stale=False):
        """Under PUT, send the whole row but for the fields in `without`."""
        whole = self.convention.update == "PUT"
        kept = {name: value for name, value in row.values.items() if whole and name not in without}
        revision = row.revision - stale if self.convention.concurrency else None
        return self.do(Op("update", row.kind, row, kept | changes, replace=whole, revision=revision))

    def delete(self, row):
        return self.do(Op("delete", row.kind, row))

    def _exchange(self, op):
        self.store.now += 1 + self.store.rng.random()
        sent = self.convention.request(op)
        try:
            result = self.store.apply(op)
        except Problem as problem:
            self.problems.append(problem.kind)
            return None, sent, self.convention.refusal(op, problem, sent)
        return result, sent, self.convention.answer(op, result)

    def _record(self, op, sent, got):
        media_type = self.convention.media_type
        as_form = self.convention.sends_forms and sent.body is not None
        entry = call(
            sent.method,
            sent.url,
            got.body,
            sent=urlencode(list(_form_fields(sent.body))) if as_form else sent.body,
            status=got.status,
            headers={"Accept": media_type, "Authorization": "Bearer example-token"} | sent.headers,
            answer_headers=got.headers,
            sent_type="application/x-www-form-urlencoded" if as_form else media_type.replace("hal+", ""),
            answer_type=media_type,
        )
        started = datetime.fromtimestamp(self.store.now, UTC).isoformat(timespec="milliseconds")
        self.entries.append({"startedDateTime": started, **entry})
        self.ops.append(op)


def _form_fields(body):
    for name, value in body.items():
        if isinstance(value, list):
            yield from ((f"{name}[{index}]", each) for index, each in enumerate(value))
        else:
            yield name, "" if value is None else text(value)
