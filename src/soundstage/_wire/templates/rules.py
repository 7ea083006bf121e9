"""The names of the opt-in template rules, and the order in which they apply."""

from __future__ import annotations

from collections.abc import Iterable

from soundstage.errors import SoundstageError

# These look only at how paths are spelled.
SPELLING_RULES = ("after-uid-literal", "opaque-token", "sibling-pair-variance", "sibling-variance", "prefix-variance")
# These also read bodies, and have the last word on what the operations are.
BODY_RULES = ("recurring-value", "named-operation")
TEMPLATE_RULES = SPELLING_RULES + BODY_RULES
DEFAULT_BUILD_RULES = ("after-uid-literal", "opaque-token", "sibling-variance", "prefix-variance", *BODY_RULES)

# These compare routes with each other, at a cost that grows with the square of a route's length.
COMPARING_RULES = ("sibling-pair-variance", "sibling-variance", "prefix-variance")
LONGEST_COMPARED = 32


def ordered_rules(rules: Iterable[str]) -> tuple[str, ...]:
    """`rules` in the order in which they apply. An unknown or repeated rule is refused."""
    listed = list(rules)
    for index, rule in enumerate(listed):
        if rule not in TEMPLATE_RULES:
            raise _refusal(index, f"There is no template rule {rule!r}.", f"Choose from {', '.join(TEMPLATE_RULES)}.")
        if rule in listed[:index]:
            raise _refusal(index, f"The template rule {rule} is repeated.", "List each rule once.")
    return tuple(rule for rule in TEMPLATE_RULES if rule in listed)


def _refusal(index: int, message: str, remedy: str) -> SoundstageError:
    issue = {"path": ["view", "template_rules", index], "reason": "invalid_value", "message": message}
    return SoundstageError(message, remedy, details={"operation": "inspect_analysis_view", "issues": [issue]})
