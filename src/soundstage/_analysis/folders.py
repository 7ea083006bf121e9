"""Where the analysis tools may read and write."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from soundstage._captures.stable import require_path
from soundstage._inspector.validation import issue, refusal
from soundstage.errors import SoundstageError


class Folders:
    def __init__(self, folders: Sequence[str] = ()) -> None:
        """With no `folders`, anywhere that this user may."""
        for folder in folders:
            if not os.path.isdir(folder):
                raise SoundstageError(f"There is no folder at {folder!r}.", "Give --folder a folder that exists.")
        self.roots = [os.path.realpath(folder) for folder in folders]

    def admit(self, path: str, operation: str, at: Sequence[str]) -> str:
        """The path to use. It has no ".." left, so that what is opened is what was checked."""
        try:
            require_path(path)
            usable = os.path.isabs(path)
        except SoundstageError:
            usable = False
        if not usable:
            remedy = "Give the whole path: the server's working directory is not the client's."
            raise refusal(operation, [issue(at, "invalid_format", "must be an absolute path")], remedy)
        path = os.path.normpath(path)
        # The same refusal whether or not the file exists, so that it tells nothing about the rest of the disk.
        if self.roots and not any(Path(os.path.realpath(path)).is_relative_to(root) for root in self.roots):
            raise SoundstageError(
                f"{'.'.join(at)} is outside the folders that this server may use.",
                f"Use a path below {' or '.join(self.roots)}, or start the server with another --folder.",
                "access_denied",
                {"operation": operation},
            )
        return path
