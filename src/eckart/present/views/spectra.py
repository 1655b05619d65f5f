"""Whether the variables lie along a scale, such as wavelength, and where on it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.numbered import NUMBERED

FEWEST_POINTS = 21
# What each unit measures, and how it is written.
UNITS = {
    **dict.fromkeys(["nm"], ("Wavelength", "nm")),
    **dict.fromkeys(["um", "µm", "μm"], ("Wavelength", "µm")),
    **dict.fromkeys(["cm-1", "cm^-1", "/cm", "cm⁻¹"], ("Wavenumber", "cm⁻¹")),
    **dict.fromkeys(["hz"], ("Frequency", "Hz")),
    **dict.fromkeys(["ppm"], ("Chemical shift", "ppm")),
}


class Scale(NamedTuple):
    """The numbers that name the columns, and the words round them.

    Attributes:
        numbers: (p,) NaN for the few other columns, such as a response beside the spectra.
    """

    numbers: Array
    prefix: str
    unit: str

    @property
    def breaks(self) -> Array:
        """The columns that follow a gap: a step over 2.5 times both of the steps beside it."""
        places = np.flatnonzero(np.isfinite(self.numbers))
        steps = np.abs(np.diff(self.numbers[places]))
        padded = np.pad(steps, 1, constant_values=np.median(steps))
        is_gap = steps > 2.5 * np.minimum(np.maximum(padded[:-2], padded[2:]), np.median(steps) * 2)
        return places[1:][is_gap]

    @property
    def is_measured(self) -> bool:
        """Whether the numbers alone show a scale: evenly spaced, and no mere count or code."""
        numbers = self.numbers[np.isfinite(self.numbers)]
        steps = np.abs(np.diff(numbers))
        is_even = np.mean(np.abs(np.log(steps[1:] / steps[:-1])) < 0.45) >= 0.8
        only_count = numbers.min() in (0, 1) and np.median(steps) == 1
        return bool(self.unit.lower() in UNITS or (is_even and not (self.prefix or only_count)))


def scale_of(columns: Sequence[Any] | None) -> Scale | None:
    """The scale that names the columns, such as 900 in "900" or "900 nm", if they run one way."""
    if columns is None or len(columns) < 3:
        return None
    parts = [NUMBERED.fullmatch(str(name)) for name in columns]
    forms = [part and (part["before"], part["after"]) for part in parts]
    form, count = Counter(forms).most_common(1)[0]
    if form is None or count < 0.9 * len(columns):
        return None
    numbers = np.full(len(columns), np.nan)
    for j, part in enumerate(parts):
        if part and forms[j] == form:
            numbers[j] = float(part["number"].replace(",", "."))
    steps = np.diff(numbers[np.isfinite(numbers)])
    if not ((steps > 0).all() or (steps < 0).all()):
        return None
    prefix, unit = (words.strip(" _.()[]") for words in form)
    return Scale(numbers, "", prefix) if prefix.lower() in UNITS else Scale(numbers, prefix, unit)


def is_curve(columns: Sequence[Any] | None, loadings: Array, explained: Array) -> bool:
    """Whether the variables are many samples along one scale.

    Names such as V1 or Q1, or none, say nothing. The data then decides: along a curve, unlike a
    questionnaire or a list of genes, neighbours are almost the same variable.
    """
    scale = scale_of(columns) if len(loadings) >= FEWEST_POINTS else None
    if scale is not None and scale.is_measured:
        return True
    if len(loadings) < FEWEST_POINTS or (scale is None and columns is not None):
        return False
    curves = loadings if scale is None else loadings[np.isfinite(scale.numbers)]
    curves = curves / (np.abs(curves).max() or 1)
    neighbours = np.vdot(curves[1:], curves[:-1]) * explained.sum()
    roughness = np.square(np.diff(curves, axis=0)).sum()
    variation = np.square(curves - curves.mean(axis=0)).sum()
    return bool(neighbours > 0.7 * np.vdot(curves, curves) and roughness < 0.2 * variation)
