"""Waterline's `where` clause, as sails-disk evaluates it. A clause compiles to a test on rows."""

import operator

import re2

from soundstage import Refuse

from .errors import Invalid
from .models import MODELS
from .values import coerce, inspect

COMPARISONS = {
    "<": (operator.lt, "less than"),
    "<=": (operator.le, "less than or equal"),
    ">": (operator.gt, "greater than"),
    ">=": (operator.ge, "greater than or equal"),
}
SEARCHES = {"contains": lambda text, part: part in text, "startsWith": str.startswith, "endsWith": str.endswith}
ALIASES = {
    "not": "!=",
    "!": "!=",
    "!==": "!=",
    "lessThan": "<",
    "lessThanOrEqual": "<=",
    "greaterThan": ">",
    "greaterThanOrEqual": ">=",
}


def comparable(name, spec, value, context=""):
    if value is None:
        return None
    try:
        return coerce(spec["type"], value)
    except Invalid as error:
        reason = "Does not match the declared data type of the corresponding attribute."
        if "model" in spec:
            reason = (
                f'The corresponding attribute (`{name}`) is a singular ("model") association, but the provided value '
                "does not match the declared type of the primary key attribute for the associated model "
                f"(`{spec['model']}`)."
            )
        raise Invalid(f"{context}{reason}  {error.details}") from None


def membership(name, spec, modifier, operand):
    wanted = modifier == "in"
    article, label = ("An", "`in`") if wanted else ("A", '`nin` ("not in")')
    if not isinstance(operand, list):
        raise Invalid(
            f"{article} {label} modifier should always be provided as an array.  "
            f"But instead, for the `{modifier}` modifier at `{name}`, got: {inspect(operand)}"
        )
    if None in operand:
        if not wanted:
            raise Invalid(
                f"Got unsupported value (`null`) in a {label} modifier array.  "
                f"Please use `or: [{{ {name}: {{ '!=': null }}, ...]` instead."
            )
        raise Invalid(
            "Got unsupported value (`null`) in an `in` modifier array.  "
            f"Please use `or: [{{ {name}: null }}, ...]` instead."
        )
    items = [comparable(name, spec, each, f"Invalid item within {label} modifier array.  ") for each in operand]
    return lambda value: (value in items) == wanted


def comparison(name, spec, modifier, operand):
    compare, words = COMPARISONS[modifier]
    label = f'`{modifier}` ("{words}") modifier'
    if spec["type"] == "boolean":
        raise Invalid(f"A {label} cannot be used with a boolean attribute.  (Please use `or` instead.)")
    if operand is None:
        raise Invalid(
            f"Invalid {label}.  `null` is not supported with comparison modifiers.  "
            f"Please use `or: [{{ {name}: {{ '!=': null }}, ...]` instead."
        )
    bound = comparable(name, spec, operand, f"Invalid {label}.  ")
    kinds = str if isinstance(bound, str) else (int, float)
    return lambda value: isinstance(value, kinds) and isinstance(bound, kinds) and compare(value, bound)


def search(spec, modifier, operand):
    """Searches are case-sensitive. Only `like` has a wildcard, `%`."""
    if spec["type"] in ("number", "boolean"):
        raise Invalid(
            f"A `{modifier}` (i.e. string search) modifier cannot be used with a boolean or numeric attribute "
            "(it wouldn't make any sense)."
        )
    if modifier == "like" and not isinstance(operand, str):
        raise Invalid(
            'Invalid `like` (i.e. SQL-style "LIKE") modifier.  Should be provided as a non-empty string, using `%` '
            f"symbols as wildcards, but instead, got: {inspect(operand)}"
        )
    try:
        term = coerce("string", operand)
    except Invalid as error:
        raise Invalid(f"Invalid `{modifier}` (string search) modifier.  {error.details}") from None
    if modifier == "like":
        pattern = re2.compile(".*".join(re2.escape(part) for part in term.split("%")))
        return lambda value: isinstance(value, str) and bool(pattern.fullmatch(value))
    return lambda value: term == "" or (isinstance(value, str) and SEARCHES[modifier](value, term))


def modifier_test(name, spec, modifier, operand):
    modifier = ALIASES.get(modifier, modifier)
    if modifier == "!=" and isinstance(operand, list):
        modifier = "nin"
    if modifier == "!=":
        other = comparable(name, spec, operand, 'Invalid `!=` ("not equal") modifier.  ')
        return lambda value: value != other
    if modifier in ("in", "nin"):
        return membership(name, spec, modifier, operand)
    if modifier in COMPARISONS:
        return comparison(name, spec, modifier, operand)
    if modifier in SEARCHES or modifier == "like":
        return search(spec, modifier, operand)
    raise Invalid(f"Unrecognized modifier (`{modifier}`) within provided constraint for `{name}`.")


def filterable(model, name):
    if "." in name:
        raise Invalid(
            'Cannot use dot notation in a constraint target without enabling experimental support for "deep '
            'targets".  Please try again with `.meta({enableExperimentalDeepTargets:true})`.'
        )
    if name not in MODELS[model]:
        raise Invalid(
            f"`{name}` is not a recognized attribute for this model (`{model}`).  "
            "And since the model declares `schema: true`, this is not allowed."
        )
    if "collection" in MODELS[model][name]:
        raise Invalid(f"Cannot filter by `{name}` because it is a plural association (which wouldn't make sense).")
    return MODELS[model][name]


def constraint_test(model, name, constraint):
    spec = filterable(model, name)
    if isinstance(constraint, list):
        constraint = {"in": constraint}
    if not isinstance(constraint, dict):
        wanted = comparable(name, spec, constraint)
        return lambda row: row[name] == wanted
    if not constraint:
        raise Invalid(
            "If specifying a complex constraint, there should always be at least one modifier.  But the constraint "
            f"provided as `{name}` has no keys-- it is just `{{}}`, an empty dictionary (aka plain JavaScript object)."
        )
    tests = [modifier_test(name, spec, modifier, operand) for modifier, operand in constraint.items()]
    return lambda row: all(test(row[name]) for test in tests)


def predicate_test(model, name, branches):
    if not isinstance(branches, list):
        raise Invalid(
            f"Expected an array at `{name}`, but instead got: {inspect(branches)}\n"
            "(`and`/`or` should always be provided with an array on the right-hand side.)"
        )
    if not all(isinstance(each, dict) for each in branches):
        raise Refuse("The error for a branch that is not an object was never seen.")
    tests = [clause_test(model, each) for each in branches]
    return lambda row: (any if name == "or" else all)(test(row) for test in tests)


def clause_test(model, clause):
    tests = []
    for name, constraint in clause.items():
        if name in ("and", "or"):
            tests.append(predicate_test(model, name, constraint))
            continue
        try:
            tests.append(constraint_test(model, name, constraint))
        except Invalid as error:
            raise Invalid(f"Could not filter by `{name}`: {error.details}") from None
    return lambda row: all(test(row) for test in tests)


def compile_where(model, clause):
    try:
        return clause_test(model, clause)
    except Invalid as error:
        raise Invalid(f"Could not use the provided `where` clause.  {error.details}", "E_INVALID_CRITERIA") from None


def scan_order(model, clause):
    """Rows come by id, except that a lone comparison on a unique attribute walks that attribute's index."""
    if len(clause) == 1:
        [(name, constraint)] = clause.items()
        is_unique = MODELS[model].get(name, {}).get("unique")
        if is_unique and isinstance(constraint, dict) and len(constraint) == 1 and set(constraint) <= set(COMPARISONS):
            return name
    return "id"
