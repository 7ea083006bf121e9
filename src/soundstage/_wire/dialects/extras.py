"""What answers carry beside their content: a prefix before the JSON, and cookies."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from soundstage._captures.exchange import Exchange
from soundstage._wire.bodies import answer_prefix
from soundstage._wire.dialect import Dialect, Extras

# Method, template and variant.
Place = tuple[str, str, str | None]
_COOKIE_NAME = re.compile(r"\s*([!#$%&'*+.^_`|~0-9A-Za-z-]+)=")  # RFC 6265, 4.1.1


def find_extras(dialect: Dialect, operations: Mapping[Place, Sequence[Exchange]]) -> None:
    successes = {place: [each for each in own if (each.status or 500) < 400] for place, own in operations.items()}
    dialect.prefix = _usual_prefix(each for own in successes.values() for each in own[:5]) or ""
    errors = _usual_prefix(each for own in operations.values() for each in own if (each.status or 0) >= 400)
    dialect.error_prefix = dialect.prefix if errors is None else errors
    every = [_extras(dialect, place, own) for place, own in successes.items()]
    telling = Dialect(extras=[each for each in every if each.cookies or each.prefix is not None])
    # One with nothing to say is kept where its path, /users/me, would pass for another's, /users/{id}.
    dialect.extras = [each for each in every if telling.extras_of(each.method, each.template, each.variant)]


def _extras(dialect: Dialect, place: Place, successes: Sequence[Exchange]) -> Extras:
    prefix = _usual_prefix(successes[:20])
    return Extras(*place, None if prefix == dialect.prefix else prefix, _cookies(successes))


def _usual_prefix(exchanges: Iterable[Exchange]) -> str | None:
    """None when no answer is JSON."""
    counts = Counter(prefix for each in exchanges if (prefix := answer_prefix(each.response)) is not None)
    return counts.most_common(1)[0][0] if counts else None


def _cookies(exchanges: Sequence[Exchange]) -> list[str]:
    lines = [
        line
        for each in exchanges
        for name, value in each.response.headers
        if name == "set-cookie" and value
        for line in value.split("\n")
    ]
    named = {name[1]: line for line in lines if (name := _COOKIE_NAME.match(line))}
    return [_dummy_cookie(name, line) for name, line in named.items()]


def _dummy_cookie(name: str, line: str) -> str:
    """For every path of any host, over plain HTTP, since that is where a stand-in is served."""
    flags = "; HttpOnly" if "; HttpOnly" in line else ""
    flags += "; Secure" if name.lower().startswith(("__host-", "__secure-")) else ""
    if "Max-Age=0" in line:
        return f"{name}=; Path=/; Max-Age=0{flags}"
    return f"{name}={hashlib.sha256(name.encode()).hexdigest()[:32]}; Path=/{flags}"
