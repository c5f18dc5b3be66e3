"""A measurement, what it is compared with, and its target."""

from typing import Literal, NamedTuple

_GROWTH_ALLOWANCE = 1.5
"""Work that is linear in the data should not miss its target through noise."""


class Target(NamedTuple):
    """`faster` compares times and `ahead` compares rates or scores; `within` caps a multiple of the baseline."""

    kind: Literal["at most", "at least", "faster", "ahead", "within"]
    bound: float

    def spelled(self) -> str:
        sign = "≤" if self.is_ceiling else "≥"
        suffix = {"faster": "x faster", "ahead": "x", "within": "x"}.get(self.kind, "")
        return f"{sign} {self.bound:g}{suffix}"

    @property
    def is_ceiling(self) -> bool:
        return self.kind in ("at most", "within")


class Baseline(NamedTuple):
    name: str
    value: float


class Figure(NamedTuple):
    work: str
    value: float
    unit: str
    target: Target | None = None
    baseline: Baseline | None = None
    method: str = ""

    @property
    def factor(self) -> float | None:
        """The value as a multiple of the baseline; for a target of `faster`, the other way round."""
        if self.baseline is None:
            return None
        pair = (self.value, self.baseline.value)
        above, below = reversed(pair) if self.target and self.target.kind == "faster" else pair
        return above / below if below else None

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        measured = self.value if self.target.kind in ("at most", "at least") else self.factor
        if measured is None:
            return None
        return measured <= self.target.bound if self.target.is_ceiling else measured >= self.target.bound

    def spelled_factor(self) -> str:
        if self.factor is None:
            return ""
        if self.target and self.target.kind == "faster":
            return f"{self.factor:.2f}x faster"
        return f"{self.factor:.2f}x{' as long' if self.unit in ('s', 'ms') else ''}"

    def spelled(self, value: float | None = None) -> str:
        value = self.value if value is None else value
        digits = f"{value:,.0f}" if value >= 1_000 else f"{value:.3g}"
        return f"{digits} {self.unit}".strip()


def growth(work: str, sizes: tuple[int, int], noun: str, times_ms: tuple[float, float]) -> Figure:
    """The same work at two sizes. It should grow no faster than the data."""
    small, large = sizes
    target = Target("within", _GROWTH_ALLOWANCE * large / small)
    return Figure(f"{work}, {large:,} {noun}", times_ms[1], "ms", target, Baseline(f"{small:,} {noun}", times_ms[0]))
