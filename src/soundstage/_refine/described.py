from collections.abc import Iterator
from typing import Any


def lines(folder: Any, runs: Any) -> Iterator[str]:
    yield from ()
