"""A benchmark's result, and the Markdown that shows it."""

from dataclasses import dataclass


class BenchmarkError(Exception):
    """The work that was to be timed did not get done, so there is no figure."""


@dataclass(frozen=True)
class Row:
    work: str
    # By what each was measured on. The worst of them is held to the target.
    figures: dict[str, float]
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    # The raw measurements behind the figures.
    measured: str = ""

    @property
    def holds(self):
        low, high = min(self.figures.values()), max(self.figures.values())
        return (self.at_most is None or high <= self.at_most) and (self.at_least is None or low >= self.at_least)

    def cells(self):
        figures = ", ".join(
            _number(figure) + (f" ({label})" if label else "") for label, figure in self.figures.items()
        )
        if self.at_most is None and self.at_least is None:
            return self.work, self.unit, figures, "", "", self.measured
        target = f"≤ {self.at_most:g}" if self.at_least is None else f"≥ {self.at_least:.2f}"
        return self.work, self.unit, figures, target, "yes" if self.holds else "**no**", self.measured


HEADING = "| Work | Unit | Result | Target | Holds | Measured |\n|---|---|---|---|---|---|"


def markdown(row):
    return f"| {' | '.join(row.cells())} |"


def _number(figure):
    return f"{figure:.0f}" if figure >= 100 else f"{figure:.1f}" if figure >= 9.95 else f"{figure:#.2g}"
