"""Spellings of filters, sorting and paging. Each gives (name, value) parameters; a value may be an object."""

import json
from collections.abc import Callable
from dataclasses import dataclass


def text(value):
    """A value as it stands in a query string."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _commas(value):
    return ",".join(map(text, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class Filters:
    """`templates` spell each operator that the convention has; `spell` puts (template, field, value) together."""

    templates: dict
    spell: Callable

    def parameters(self, conditions):
        return self.spell([(self.templates[test], name, value) for name, test, value in conditions])


def _table(**templates):
    return {test.rstrip("_"): template for test, template in templates.items()}


def _in_names(conditions):
    """The operator is part of the parameter's name. A name that ends in [] is repeated."""
    pairs = []
    for template, name, value in conditions:
        repeated = template.endswith("[]")
        pairs += [(template.format(name), each) for each in (value if repeated else [_commas(value)])]
    return pairs


def _in_values(conditions):
    def operand(template, value):
        return ("is.null" if value else "not.is.null") if template is None else template.format(text(_commas(value)))

    return [(name, operand(template, value)) for template, name, value in conditions]


def _expression(parameter, joiner, quote, separator=", "):
    def literal(value):
        if isinstance(value, list):
            return separator.join(map(literal, value))
        return f"{quote}{value}{quote}" if isinstance(value, str) else text(value)

    def clause(template, name, value):
        # A test for null has one template for "is" and one for "is not".
        return (template[not value] if isinstance(template, tuple) else template).format(name, literal(value))

    return lambda conditions: [(parameter, joiner.join(clause(*each) for each in conditions))]


def _object(parameter):
    def spell(conditions):
        tests = {}
        for template, name, value in conditions:
            tests[name] = tests.get(name, {}) | {template: value} if template else value
        return [(parameter, tests)]

    return spell


def _triples(conditions):
    return [("domain", [[name, template, value] for template, name, value in conditions])]


# fmt: off
FILTERS = {
    "plain": Filters(_table(eq="{}", gte="min_{}", lte="max_{}"), _in_names),
    "django": Filters(_table(
        eq="{}", gt="{}__gt", gte="{}__gte", lt="{}__lt", lte="{}__lte", in_="{}__in", contains="{}__icontains",
        null="{}__isnull"), _in_names),
    "ransack": Filters(_table(
        eq="q[{}_eq]", ne="q[{}_not_eq]", gt="q[{}_gt]", gte="q[{}_gteq]", lt="q[{}_lt]", lte="q[{}_lteq]",
        in_="q[{}_in][]", contains="q[{}_i_cont]", null="q[{}_null]"), _in_names),
    "jhipster": Filters(_table(
        eq="{}.equals", ne="{}.notEquals", gt="{}.greaterThan", gte="{}.greaterThanOrEqual", lt="{}.lessThan",
        lte="{}.lessThanOrEqual", in_="{}.in", contains="{}.contains"), _in_names),
    "jsonapi": Filters(_table(
        eq="filter[{}]", ne="filter[{}][not_eq]", gt="filter[{}][gt]", gte="filter[{}][gte]", lt="filter[{}][lt]",
        lte="filter[{}][lte]", in_="filter[{}]", contains="filter[{}][match]"), _in_names),
    "brackets": Filters(_table(eq="{}", gt="{}[gt]", gte="{}[gte]", lt="{}[lt]", lte="{}[lte]"), _in_names),
    "feathers": Filters(_table(
        eq="{}", ne="{}[$ne]", gt="{}[$gt]", gte="{}[$gte]", lt="{}[$lt]", lte="{}[$lte]", in_="{}[$in][]"), _in_names),
    "postgrest": Filters(_table(
        eq="eq.{}", ne="neq.{}", gt="gt.{}", gte="gte.{}", lt="lt.{}", lte="lte.{}", in_="in.({})",
        contains="ilike.*{}*", null=None), _in_values),
    "rsql": Filters(_table(
        eq="{}=={}", ne="{}!={}", gt="{}=gt={}", gte="{}=ge={}", lt="{}=lt={}", lte="{}=le={}", in_="{}=in=({})"),
        _expression("filter", ";", "'", ",")),
    "odata": Filters(_table(
        eq="{} eq {}", ne="{} ne {}", gt="{} gt {}", gte="{} ge {}", lt="{} lt {}", lte="{} le {}", in_="{} in ({})",
        contains="contains({},{})", null=("{} eq null", "{} ne null")), _expression("$filter", " and ", "'", ",")),
    "scim": Filters(_table(
        eq="{} eq {}", ne="{} ne {}", gt="{} gt {}", gte="{} ge {}", lt="{} lt {}", lte="{} le {}", contains="{} co {}",
        null=("not ({} pr)", "{} pr")), _expression("filter", " and ", '"')),
    "aip": Filters(_table(
        eq="{} = {}", ne="{} != {}", gt="{} > {}", gte="{} >= {}", lt="{} < {}", lte="{} <= {}", contains="{}:{}"),
        _expression("filter", " AND ", '"')),
    "mongo": Filters(_table(
        eq=None, ne="$ne", gt="$gt", gte="$gte", lt="$lt", lte="$lte", in_="$in", contains="$regex"), _object("where")),
    "object": Filters(_table(
        eq="eq", ne="neq", gt="gt", gte="gte", lt="lt", lte="lte", in_="in", contains="contains", null="null"),
        _object("filter")),
    "hasura": Filters(_table(
        eq="_eq", ne="_neq", gt="_gt", gte="_gte", lt="_lt", lte="_lte", in_="_in", null="_is_null"), _object("where")),
    "triples": Filters(_table(
        eq="=", ne="!=", gt=">", gte=">=", lt="<", lte="<=", in_="in", contains="ilike"), _triples),
}
# fmt: on

# Each takes a field's name and whether to descend.
SORTS = {
    "django": lambda name, down: [("ordering", "-" * down + name)],
    "minus": lambda name, down: [("sort", "-" * down + name)],
    "colon": lambda name, down: [("sort", f"{name}:{'desc' if down else 'asc'}")],
    "pair": lambda name, down: [("sort", name), ("direction", "desc" if down else "asc")],
    "ransack": lambda name, down: [("q[s]", f"{name} {'desc' if down else 'asc'}")],
    "spring": lambda name, down: [("sort", f"{name},{'desc' if down else 'asc'}")],
    "odata": lambda name, down: [("$orderby", name + " desc" * down)],
    "scim": lambda name, down: [("sortBy", name), ("sortOrder", "descending" if down else "ascending")],
    "postgrest": lambda name, down: [("order", f"{name}.{'desc' if down else 'asc'}")],
    "aip": lambda name, down: [("orderBy", name + " desc" * down)],
    "feathers": lambda name, down: [(f"$sort[{name}]", -1 if down else 1)],
    "object": lambda name, down: [("orderBy", {name: "DESC" if down else "ASC"})],
    "enum": lambda name, down: [("orderBy", {"field": name.upper(), "direction": "DESC" if down else "ASC"})],
}


@dataclass(frozen=True)
class Paging:
    by: str  # page, offset, cursor, or the id of the "last" row seen
    position: str
    size: str
    base: int = 0


PAGINGS = {
    "page-size": Paging("page", "page", "page_size", 1),
    "per-page": Paging("page", "page", "per_page", 1),
    "spring": Paging("page", "page", "size"),
    "jsonapi": Paging("page", "page[number]", "page[size]", 1),
    "jsonapi-offset": Paging("offset", "page[offset]", "page[limit]"),
    "offset": Paging("offset", "offset", "limit"),
    "skip": Paging("offset", "skip", "limit"),
    "odata": Paging("offset", "$skip", "$top"),
    "feathers": Paging("offset", "$skip", "$limit"),
    "scim": Paging("offset", "startIndex", "count", 1),
    "cursor": Paging("cursor", "cursor", "limit"),
    "aip": Paging("cursor", "pageToken", "pageSize"),
    "relay": Paging("cursor", "after", "first"),
    "stripe": Paging("last", "starting_after", "limit"),
}
