"""What one run of an author's code shares between its call, its store and its entities."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from soundstage._rules.rows import Store
from soundstage._rules.scope import Scope
from soundstage._runtime.refusals import RefusalError
from soundstage._store.tables import Table


class Transaction(Struct):
    rows: Store
    tables: Mapping[str, Table]
    # What deleting a row does, by the table and the field that link to it.
    on_delete: Mapping[tuple[str, str], str]
    scope: Scope
    # As overrides are documented, `get` gives them None for any row that is not held.
    is_override: bool = False
    # Kept, so that the call is refused even if the author's code catches it.
    refusal: RefusalError | None = None

    def gap(self, refusal: RefusalError) -> None:
        """Something unknown was needed. This returns only when gaps are to be filled."""
        if not self.scope.fill_gaps:
            self.refusal = refusal
        self.scope.gap(refusal)
