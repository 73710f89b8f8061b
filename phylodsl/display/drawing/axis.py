"""Round numbers to mark a scale with, and where values lie along an axis."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phylodsl.core.arrays import Floats

_POWERS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def round_step(span: float, most: int) -> float:
    """The least of 1, 2 or 5 times a power of ten that cuts a span into `most` parts or fewer."""
    least = max(span / most, 1e-300)
    steps = (float(f"{digit}e{math.floor(math.log10(least))}") for digit in (1, 2, 5, 10))
    return next(step for step in steps if step >= least * (1 - 1e-9))


def round_numbers(low: float, high: float, most: int, whole: bool = False) -> list[float]:
    step = max(round_step(high - low, most), whole)
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [multiple * step for multiple in multiples]


class Axis(NamedTuple):
    """From `low` to `high`, which on a logarithmic axis are powers of ten."""

    low: float
    high: float
    log: bool

    @classmethod
    def around(cls, values: Floats, log: bool, margin: float = 0.05) -> "Axis":
        values = values.clip(-1e307, 1e307)
        along = np.log10(values) if log else values
        low, high = float(along.min()), float(along.max())
        room = margin * (high - low)
        if room <= 1e-11 * abs(high) + 1e-290:
            room = 0.5 if log or not high else 0.05 * abs(high)
        return cls(low - room, high + room, log)

    def share(self, values: ArrayLike) -> Floats:
        """How far along each value lies, from 0 to 1. What lies beyond an end stops at it."""
        along = np.log10(np.maximum(values, 5e-324)) if self.log else np.asarray(values)
        return np.asarray((along.clip(self.low, self.high) - self.low) / (self.high - self.low))

    def ticks(self, whole: bool = False) -> Iterator[dict[float, str]]:
        """Choices of values to name, each with fewer than the last."""
        decades = self.high - self.low
        if self.log and decades > 0.6:
            if decades < 2.2:
                yield named(self.multiples((1, 2, 5)))
            for most in 9, 5, 3:
                yield named(
                    [10.0**p for p in round_numbers(self.low, min(self.high, 308), most, True)]
                )
            return
        low, high = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
        for most in 6, 4, 3:
            yield named(round_numbers(low, high, most, whole), 1e-3 < max(-low, high) < 1e9)

    def multiples(self, digits: tuple[int, ...]) -> list[float]:
        """These multiples of each power of ten, on a logarithmic axis."""
        powers = range(math.floor(self.low), math.ceil(self.high))
        found = ((digit, power) for power in powers for digit in digits)
        return [float(f"{d}e{p}") for d, p in found if self.low <= p + math.log10(d) <= self.high]


def named(values: list[float], plain: bool = False) -> dict[float, str]:
    return {value: _tick_text(value, plain) for value in values}


def _tick_text(value: float, plain: bool) -> str:
    """Plain digits, or a power of ten. It is spelled in Unicode, since no text is read as TeX."""
    digits, _, power = f"{value:.11e}".partition("e")
    digits = digits.rstrip("0").rstrip(".")
    if plain or -4 <= int(power) < 6 or len(digits) > 4:
        return f"{value + 0.0:,.12g}".replace("-", "−")
    times = "" if digits == "1" else f"{digits.replace('-', '−')}×"
    return f"{times}10{str(int(power)).translate(_POWERS)}"
