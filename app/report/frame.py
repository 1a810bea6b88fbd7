"""The axes of a chart, and where a value falls between them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from app.report import wording
from core.stats.boundary import round_step

# A character's share of a chart's width, in the larger type that a narrow screen gets.
_CHARACTER = 0.021


@dataclass(frozen=True)
class Scale:
    title: str
    lower: float
    upper: float
    ticks: list[tuple[float, str]]

    def share(self, value: float) -> float:
        return (value - self.lower) / (self.upper - self.lower)


@dataclass(frozen=True)
class Frame:
    """A plot's place in an SVG. `x_at` and `y_at` count from the plot's own top left corner."""

    x: Scale
    y: Scale
    width: int = 400
    height: int = 330
    top: int = 10

    @property
    def left(self) -> int:
        widest = max((len(text) for _, text in self.y.ticks), default=0)
        return round(_CHARACTER * self.width * (min(widest, 16) + 3.6))

    @property
    def across(self) -> int:
        return self.width - self.left - 20

    @property
    def down(self) -> int:
        return self.height - self.top - 44

    def x_at(self, value: float) -> float:
        return round(self.x.share(value) * self.across, 1)

    def y_at(self, value: float) -> float:
        return round((1 - self.y.share(value)) * self.down, 1)

    def path(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        return "M" + " ".join(
            f"{self.x_at(x):g},{self.y_at(y):g}" for x, y in zip(xs, ys, strict=False)
        )


def shares(title: str, highest: float = 1) -> Scale:
    step = round_step(highest / 5)
    count = math.ceil(round(highest / step, 6))
    return Scale(
        title, 0, count * step, [(n * step, f"{100 * n * step:g}%") for n in range(count + 1)]
    )


def numbers(title: str, lower: float, upper: float, least_step: float = 0) -> Scale:
    def spell(value: float, step: float) -> str:
        size = max(abs(lower), abs(upper))
        power = math.floor(math.log10(step))
        if 1e-4 < size < 1e11:
            commas = "," if size >= 1e4 else ""  # Years have none.
            return f"{value:{commas}.{max(0, -power)}f}".replace("-", "−")
        return f"{value:.{math.floor(math.log10(size)) - power + 1}g}".replace("-", "−")

    return _scale(title, lower, upper, least_step, spell)


def dates(title: str, lower: float, upper: float) -> Scale:
    def spell(value: float, step: float) -> str:
        return wording.moment(value).strftime("%Y-%m-%d" if step >= 1 else "%d %b %H:%M:%S")

    return _scale(title, lower, upper, 0, spell)


def _scale(
    title: str, lower: float, upper: float, least_step: float, spell: Callable[[float, float], str]
) -> Scale:
    """Ticks at round values: as many as have room for their labels."""
    for most in (8, 4, 2.5):
        step = round_step(max((upper - lower) / most, least_step, 1e-300))
        multiples = range(math.ceil(lower / step), math.floor(upper / step) + 1)
        ticks = [(n * step, spell(n * step, step)) for n in multiples]
        if sum(len(text) + 2 for _, text in ticks) <= 40:
            break
    return Scale(title, lower, upper, ticks)
