"""How PostgreSQL orders and compares JSON. Text is in code point order."""

MISSING = object()


def stored(value):
    """The value as it is read back: shorter keys first."""
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: (len(name.encode()), name))
        return {name: stored(value[name]) for name in names}
    if isinstance(value, list):
        return [stored(each) for each in value]
    return value


def rank(value):
    """A sort key: null < text < number < boolean < array < object < a missing field."""
    if value is MISSING:
        return (6,)
    if value is None:
        return (0,)
    if isinstance(value, str):
        return (1, value)
    if isinstance(value, bool):
        return (3, value)
    if isinstance(value, list):
        # An empty array sorts below null, by an old accident of PostgreSQL's.
        return (4, len(value), [rank(each) for each in value]) if value else (-1,)
    if isinstance(value, dict):
        return (5, len(value), [(name, rank(each)) for name, each in stored(value).items()])
    return (2, value)


def contains(whole, part):
    """The `@>` operator."""
    if isinstance(part, list):
        return isinstance(whole, list) and all(any(contains(have, want) for have in whole) for want in part)
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(contains(whole.get(name, MISSING), part[name]) for name in part)
    return rank(whole) == rank(part)


def dig(value, field):
    for name in field.split("."):
        value = value.get(name, MISSING) if isinstance(value, dict) else MISSING
    return value
