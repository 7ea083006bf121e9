"""The values that a running scenario knows: its secrets, what its steps saved, and what must stay out of Evidence."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

from soundstage._captures.pointers import value_at
from soundstage._captures.scrub.replacing import Replacer, Swap
from soundstage._live.scenario import schema
from soundstage._live.scenario.checking import PLACEHOLDER
from soundstage.errors import SoundstageError

_SAFE_INTEGER = 2**53 - 1


class StepError(Exception):
    """Why a step failed, and what to do about it."""


class Values:
    def __init__(self, secrets: Sequence[schema.Secret]) -> None:
        if unset := [secret.environment_variable for secret in secrets if not os.getenv(secret.environment_variable)]:
            raise SoundstageError(
                f"The scenario's secrets come from {', '.join(unset)}, which the environment does not set.",
                "Set each one, and run the scenario again.",
                "configuration_invalid",
            )
        self._known: dict[tuple[str, str], str | int | float] = {}
        self._labels: dict[str, str] = {}
        for secret in secrets:
            value = self._known["secret", secret.secret_id] = os.environ[secret.environment_variable]
            self.hide(value, secret.secret_id)

    def hide(self, value: str, label: str) -> None:
        self._labels.setdefault(value, label)

    def redactor(self) -> Replacer:
        """Replaces each value hidden so far with a marker."""
        return Replacer(Swap(value, f"[REDACTED:{label}]") for value, label in self._labels.items())

    def of(self, value: schema.Value | schema.SavedValue) -> str:
        if isinstance(value, schema.LiteralValue):
            return value.value
        key = ("secret", value.secret_id) if isinstance(value, schema.SecretValue) else ("saved", value.name)
        return str(self._known[key])

    def url(self, start: str, query: Sequence[schema.Named] = ()) -> str:
        url, mark, fragment = PLACEHOLDER.sub(lambda match: quote(self._text(match), safe=""), start).partition("#")
        if query:
            url += ("&" if "?" in url else "?") + urlencode([(each.name, self.of(each.value)) for each in query])
        return url + mark + fragment

    def filled(self, template: Any) -> Any:
        """JSON with its placeholders filled in. A lone placeholder keeps the type of its value."""
        if isinstance(template, dict):
            return {name: self.filled(member) for name, member in template.items()}
        if isinstance(template, list):
            return [self.filled(item) for item in template]
        if not isinstance(template, str):
            return template
        lone = PLACEHOLDER.fullmatch(template)
        return self._known[lone[1], lone[2]] if lone else PLACEHOLDER.sub(self._text, template)

    def save(self, saves: Sequence[schema.Save], document: Any) -> None:
        found = [(save, value_at(document, save.json_pointer)) for save in saves]
        # Secrets first: the answer is in the recording even if one of its other values is missing.
        for save, value in found:
            if save.secret and isinstance(value, str | int | float):
                self.hide(str(value), f"saved:{save.name}")
        for save, value in found:
            if not (type(value) is str or (type(value) in (int, float) and abs(value) <= _SAFE_INTEGER)):
                raise StepError(
                    f"The answer has no string or safe number at {save.json_pointer or 'its root'} to save as "
                    f"{save.name}. Check json_pointer against the recorded answer."
                )
            self._known["saved", save.name] = value

    def _text(self, placeholder: re.Match[str]) -> str:
        return str(self._known[placeholder[1], placeholder[2]])
