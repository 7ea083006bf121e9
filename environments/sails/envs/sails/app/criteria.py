"""The query string of a read: where, sort, limit, skip, select, omit and populate."""

import contextlib
import json

import re2

from soundstage import Refuse

from .errors import Invalid, Unhandled
from .models import MODELS, associations, columns
from .values import inspect, to_number
from .where import compile_where, scan_order

PAGE = 30
RESERVED = ("limit", "skip", "sort", "populate", "select", "omit")
CRITERIA = "E_INVALID_CRITERIA"
POPULATES = "E_INVALID_POPULATES"
BRACKETS = re2.compile(r"([^\[\]]+)((?:\[[^\[\]]*\])+)")
BAD_SORT = "Could not use the provided `sort` clause: "
BAD_DIRECTIVE = (
    f"{BAD_SORT}The `sort` clause in the provided criteria is invalid, because, although it is an array, one of its "
    "items (aka comparator directives) is problematic.  It indicates that we should sort by "
)


def parse_pairs(pairs):
    """Express's `qs`: `a[b]=1` nests, and a repeated name or `a[]` makes a list."""
    result = {}
    for key, value in pairs:
        match = BRACKETS.fullmatch(key)
        path = [match.group(1), *match.group(2)[1:-1].split("][")] if match else [key]
        if len(path) > 1 and path[-1] == "":
            path, value = path[:-1], [value]
        node = result
        for step in path[:-1]:
            node = node.setdefault(step, {})
            if not isinstance(node, dict):
                raise Refuse("A parameter is given both plain and nested.")
        node[path[-1]] = as_list(node[path[-1]]) + as_list(value) if path[-1] in node else value
    return {key: with_arrays(value) for key, value in result.items()}


def with_arrays(node):
    if not isinstance(node, dict):
        return node
    if all(key.isdecimal() for key in node):
        return [with_arrays(node[key]) for key in sorted(node, key=int)]
    return {key: with_arrays(value) for key, value in node.items()}


def as_list(value):
    return value if isinstance(value, list) else [value]


def syntax_error(text, error):
    """V8's words for the common ways in which JSON is broken."""
    rest = text[error.pos :]
    if error.msg == "Expecting value" and not rest:
        return "Unexpected end of JSON input"
    if error.msg == "Expecting value" and len(text) <= 20 and rest[0] != "-":
        word = next((each for each in ("true", "false", "null") if each[0] == rest[0]), "")
        token = next((char for index, char in enumerate(rest) if word[index : index + 1] != char), None)
        if token:
            return f"Unexpected token '{token}', \"{text}\" is not valid JSON"
    if error.msg.startswith("Expecting property name") and text[: error.pos].rstrip().endswith("{"):
        return f"Expected property name or '}}' in JSON at position {error.pos}"
    if error.msg == "Expecting ',' delimiter" and "[" not in text:
        return f"Expected ',' or '}}' after property value in JSON at position {error.pos}"
    raise Refuse("The application answers 500 to this broken JSON, in words that were never seen.")


def where_of(params):
    """`where`, if it is given, silences all plain filters."""
    where = params.get("where")
    if isinstance(where, str):
        try:
            where = json.loads(where)
        except json.JSONDecodeError as error:
            raise Unhandled(
                "UsageError: Could not JSON.parse() the provided `where` clause. Here is the raw error: "
                f"SyntaxError: {syntax_error(where, error)}"
            ) from None
    if where in (None, 0, ""):
        return {name: value for name, value in params.items() if name not in RESERVED}
    return where if isinstance(where, dict) else {"id": where}


def count_of(params, name, default):
    text = params.get(name, str(default))
    number = (to_number(text.strip()) if text.strip() else 0) if isinstance(text, str) else None
    if isinstance(number, int) and (number >= 0 or name == "limit"):
        return number
    expected = "a safe, natural number" if name == "limit" else "either zero (0), or a safe, natural number (e.g. 4)"
    raise Invalid(
        f"The `{name}` clause in the provided criteria is invalid.  If provided, it should be {expected}.  "
        f"But instead, got: {'NaN' if number is None else number}",
        CRITERIA,
    )


def sort_directives(sort):
    if isinstance(sort, str):
        with contextlib.suppress(ValueError):
            sort = json.loads(sort)
    if isinstance(sort, dict):  # Mongo's style.
        if any(way not in (1, -1) for way in sort.values()):
            raise Invalid(
                f"{BAD_SORT}The `sort` clause in the provided criteria is invalid.  If specified, it should be either "
                "a string like `'fullName DESC'`, or an array like `[ { fullName: 'DESC' } ]`.  But it looks like you "
                f"might need to wrap this in an array, because instead, got: {inspect(sort)}",
                CRITERIA,
            )
        return [(name, "ASC" if way == 1 else "DESC") for name, way in sort.items()]
    return [sort_directive(each) for each in as_list(sort)]


def sort_directive(item):
    if isinstance(item, dict) and len(item) == 1:
        return next(iter(item.items()))
    if not isinstance(item, str):
        raise Refuse("The error for this form of `sort` was never seen.")
    words = re2.split(r"\s+", item)
    if len(words) > 2:
        raise Invalid(
            f"{BAD_SORT}Invalid `sort` clause in criteria. If specifying a string, it should look like e.g. "
            "`'emailAddress ASC'`, where the attribute name (\"emailAddress\") is separated from the sort direction "
            f'("ASC" or "DESC") by whitespace.  But instead, got: {inspect(item)}',
            CRITERIA,
        )
    return words[0], words[1] if len(words) == 2 else "ASC"


def check_directive(model, name, way):
    if "." in name:
        raise Invalid(
            f"{BAD_SORT}Cannot use dot notation as the target for a `sort` comparator without enabling experimental "
            'support for "deep targets".  Please try again with `.meta({enableExperimentalDeepTargets:true})`.',
            CRITERIA,
        )
    if not isinstance(way, str):
        raise Refuse("The error for this form of `sort` was never seen.")
    if name not in MODELS[model]:
        raise Invalid(
            f"{BAD_DIRECTIVE}`{name}`-- but that is not a recognized attribute for this model (`{model}`).  "
            "Since the model declares `schema: true`, this is not allowed.",
            CRITERIA,
        )
    if "collection" in MODELS[model][name]:
        raise Invalid(
            f'{BAD_SORT}Cannot sort by `{name}` because it corresponds with an "unsortable" attribute definition for '
            f"this model (`{model}`).  This attribute is a plural (`collection`) association, so sorting by it is not "
            "supported.",
            CRITERIA,
        )
    if way.upper() not in ("ASC", "DESC"):
        raise Invalid(
            f"{BAD_DIRECTIVE}`{name}`, which is fine.  But then it suggests that Waterline should use `{way.upper()}` "
            'as the sort direction. (Should always be either "ASC" or "DESC".)',
            CRITERIA,
        )


def sort_key(value):
    """NeDB's order: null, numbers, text by code unit, booleans, arrays, objects."""
    if isinstance(value, dict):
        return 5, [sort_key(value[key]) for key in sorted(value)]
    if isinstance(value, list):
        return 4, [sort_key(each) for each in value]
    if isinstance(value, str):
        return 2, value.encode("utf-16-be", "surrogatepass")
    return (0, 0) if value is None else (3 if isinstance(value, bool) else 1, value)


def names_in(params, name):
    text = params.get(name) or ""
    if not isinstance(text, str):
        source = "attributes" if name == "populate" else "req.param(...)"
        raise Unhandled(f"TypeError: {source}.split is not a function")
    return [each.strip() for each in text.split(",")] if text else []


def fields_of(model, params):
    """The columns to show. `select` silences `omit`."""
    clause = "select" if params.get("select") else "omit"
    names = names_in(params, clause)
    if clause == "select" and names == ["*"]:
        return columns(model)
    start = f"The `{clause}` clause in the provided criteria "
    for name in names:
        if name not in MODELS[model]:
            details = f"contains an item (`{name}`) which is not a recognized attribute in this model (`{model}`)."
        elif clause == "select" and "collection" in MODELS[model][name]:
            details = (
                f'contains an item (`{name}`) which is actually the name of a plural ("collection") association for '
                f"this model (`{model}`).  But you cannot explicitly select plural association because they're "
                "virtual attributes (use `.populate()` instead.)"
            )
        elif clause == "omit" and name == "id":
            details = (
                "explicitly attempts to omit the primary key (`id`).  But in the current version of Waterline, this "
                "is not possible."
            )
        else:
            continue
        raise Invalid(start + details, CRITERIA)
    if clause == "select":
        return list(dict.fromkeys(["id", *names]))
    return [name for name in columns(model) if name not in names]


def definition(name, spec):
    """An attribute's definition, as Node prints it."""
    lines = [f"type: '{spec['type']}'"]
    lines += [f"{key}: {inspect(spec[key])}" for key in ("required", "defaultsTo", "allowNull") if key in spec]
    for rule in ("isIn", "min", "isEmail"):
        if rule in spec:
            lines.append(f"validations: {{ {rule}: {'[Array]' if rule == 'isIn' else inspect(spec[rule])} }}")
    migrations = {"unique": spec.get("unique", False), "autoIncrement": False, "columnType": f"_{spec['type']}"}
    if name == "id":
        migrations = {"autoIncrement": True, "unique": True, "columnType": "_numberkey"}
    if "stamp" in spec:
        inner = inspect(migrations | {"columnType": "_numbertimestamp"})[2:-2].replace(", ", ",\n    ")
        lines += [f"{spec['stamp']}: true", f"autoMigrations: {{\n    {inner}\n  }}"]
    else:
        lines.append(f"autoMigrations: {inspect(migrations)}")
    if "required" not in spec:
        lines.append("required: false")
    return "{\n  " + ",\n  ".join(lines) + "\n}"


def default_populates(model):
    return dict.fromkeys(associations(model), PAGE)


def populates_of(model, params, sorted_by=()):
    """The associations to embed, each with its limit. Those that are asked for by name have none."""
    names = names_in(params, "populate")
    populates = {} if names == ["false"] else dict.fromkeys(names) or default_populates(model)
    omitted = [] if params.get("select") else names_in(params, "omit")
    for name in populates:
        if name not in MODELS[model]:
            details = f"There is no attribute named `{name}` defined in this model."
        elif name not in associations(model):
            details = (
                f'The attribute named `{name}` defined in this model (`{model}`) is not defined as a "collection" or '
                '"model" association, and thus cannot be populated.  Instead, its definition looks like this:\n'
                + definition(name, MODELS[model][name])
            )
        elif name in omitted and "model" in MODELS[model][name]:
            details = (
                "This query also indicates that this attribute should be omitted.  Cannot populate AND omit an "
                "association at the same time!"
            )
        elif name in sorted_by:
            details = "Cannot populate AND sort by an association at the same time!"
        else:
            continue
        raise Invalid(f"Could not populate `{name}`.  {details}", POPULATES)
    return populates


class Criteria:
    """A list's validated filter, order, page and columns."""

    def __init__(self, model, params):
        clause = where_of(params)
        self.test = compile_where(model, clause)
        self.scan = scan_order(model, clause)
        self.limit = count_of(params, "limit", PAGE)
        self.skip, self.sort, self.fields = 0, [], columns(model)
        if self.limit == 0:  # Waterline stops here, before it checks the rest.
            return
        self.skip = count_of(params, "skip", 0)
        self.sort = sort_directives(params["sort"]) if "sort" in params else []
        for name, way in self.sort:
            check_directive(model, name, way)
        self.fields = fields_of(model, params)

    def apply(self, rows, use_index=True):
        rows = sorted(filter(self.test, rows), key=lambda row: row[self.scan if use_index else "id"])
        for name, way in reversed(self.sort):
            rows.sort(key=lambda row: sort_key(row[name]), reverse=way.upper() == "DESC")
        return rows[self.skip :] if self.limit < 0 else rows[self.skip : self.skip + self.limit]
