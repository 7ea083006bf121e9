"""REST as popular frameworks and one much-copied API lay it out."""

from typing import ClassVar

from fidelity.generated.rest import ORIGIN, Got, Rest, Sent, camel


class Django(Rest):
    """Django REST framework, with django-filter."""

    TRAITS: ClassVar = {
        "ending": ["/"],
        "case": ["snake"],
        "id_style": ["serial", "serial", "uuid"],
        "clock": ["microseconds"],
        "references": ["id", "url", "embedded"],
        "nesting": ["flat", "flat", "shallow"],
        "filters": ["django"],
        "sorts": ["django"],
        "pages": [("page-size", "django"), ("offset", "django")],
        "search": ["search"],
        "wrapper": [None],
        "deleted": ["nothing"],
        "concurrency": [None],
        "errors": ["django"],
        "invalid_status": [400],
        "duplicate_status": [400],
        "created_status": [201],
    }


class Rails(Rest):
    """Rails, with Ransack and Kaminari."""

    TRAITS: ClassVar = {
        "ending": ["", ".json"],
        "case": ["snake"],
        "id_style": ["serial"],
        "clock": ["milliseconds"],
        "stamps": [("created_at", "updated_at")],
        "references": ["suffixed", "embedded"],
        "filters": ["ransack"],
        "sorts": ["ransack"],
        "pages": [("per-page", "kaminari"), ("per-page", "link-header")],
        "wrapper": ["singular"],
        "update": ["PATCH"],
        "deleted": ["nothing"],
        "concurrency": [None, "revision"],
        "errors": ["rails"],
        "invalid_status": [422],
        "duplicate_status": [422],
        "created_status": [201],
    }

    def segment(self, kind):
        return kind.plural


class Spring(Rest):
    """Spring MVC over Spring Data's pages."""

    TRAITS: ClassVar = {
        "ending": [""],
        "case": ["camel"],
        "id_style": ["serial", "uuid"],
        "stamps": [("created_date", "last_modified_date")],
        "references": ["suffixed", "embedded"],
        "filters": ["jhipster", "rsql"],
        "sorts": ["spring"],
        "pages": [("spring", "spring"), ("spring", "link-header")],
        "page_size": [20],
        "wrapper": [None],
        "update": ["PUT", "PATCH"],
        "deleted": ["nothing"],
        "errors": ["spring", "problem"],
        "invalid_status": [400],
    }


class Hal(Spring):
    """Spring Data REST: a thing has no id but its own link, and is pointed at by URL."""

    TRAITS: ClassVar = {
        "references": ["url"],
        "nesting": ["flat"],
        "pages": [("spring", "hal")],
        "select": [None],
        "expand": [None],
        "concurrency": ["etag", None],
        "created_status": [201],
        "extras": [()],
    }
    RULES: ClassVar = {"keys": "id", "inverse_lists": False}
    media_type = "application/hal+json"

    def segment(self, kind):
        return camel(kind.plural)

    def identity(self, row):
        link = {"href": ORIGIN + self.row_path(row)}
        return {"_links": {"self": link, camel(row.kind.singular): link}}

    def etag(self, revision):
        return f'"{revision}"'


class Mongo(Rest):
    """Feathers or Parse over MongoDB: `_id`, and operators that start with a dollar."""

    TRAITS: ClassVar = {
        "ending": [""],
        "case": ["camel"],
        "id_style": ["object-id"],
        "id_name": ["_id"],
        "clock": ["milliseconds"],
        "stamps": [("created_at", "updated_at")],
        "references": ["id", "suffixed"],
        "nesting": ["flat"],
        "filters": ["feathers", "mongo"],
        "sorts": ["feathers"],
        "pages": [("feathers", "feathers")],
        "select": [None],
        "expand": ["$populate"],
        "wrapper": [None],
        "deleted": ["row"],
        "errors": ["feathers"],
        "invalid_status": [400],
        "extras": [("bulk",)],
    }

    def send_bulk(self, op):
        chosen = [("_id[$in][]", row.id) for row in op.others]
        return Sent("PATCH", self.list_path(op), chosen, self.written(op))

    def answer(self, op, result):
        return Got(200, [self.view(row, op) for row in result]) if op.verb == "bulk" else super().answer(op, result)


class Stripe(Rest):
    """Form bodies, POST to update, `object` on everything, and paging after the last id seen."""

    TRAITS: ClassVar = {
        "base": ["/v1"],
        "ending": [""],
        "case": ["snake"],
        "id_style": ["prefixed"],
        "clock": ["epoch"],
        "stamps": [("created",)],
        "references": ["id"],
        "nesting": ["flat", "shallow"],
        "filters": ["brackets"],
        "sorts": [None],
        "pages": [("stripe", None)],
        "page_size": [10],
        "search": [None],
        "select": [None],
        "expand": ["expand[]"],
        "wrapper": [None],
        "brief_lists": [False],
        "update": ["POST"],
        "concurrency": [None],
        "invalid_status": [400],
        "duplicate_status": [400],
        "created_status": [200],
        "extras": [("action",)],
    }
    RULES: ClassVar = {"newest_first": True, "keys": "id"}
    sends_forms = True

    def segment(self, kind):
        return kind.plural

    def identity(self, row):
        return {"id": row.id, "object": row.kind.singular, "livemode": False}

    def shaping(self, op):
        return [("expand[]", ("data." if op.verb == "list" else "") + each.name) for each in op.expand]

    def give_page(self, op, page):
        return Got(200, {"object": "list", "data": page.items, "has_more": page.more, "url": self.list_path(op)})

    def give_deleted(self, op, row):
        return Got(200, {"id": row.id, "object": row.kind.singular, "deleted": True})

    def give_error(self, op, error):
        codes = {
            "not_found": "resource_missing",
            "missing": "parameter_missing",
            "duplicate": "resource_already_exists",
        }
        members = {"code": codes.get(error.kind), "message": error.message, "param": error.field}
        said = {name: value for name, value in members.items() if value}
        return Got(error.status, {"error": said | {"type": "invalid_request_error"}})
