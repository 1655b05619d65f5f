"""Whether the columns have enough in common to be worth reducing: KMO and Bartlett's test."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.interpret.fitting import correlation_of
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.numerics.algebra import eigenpairs
from eckart.remarks import named, remark
from eckart.results.model import Model
from eckart.scatter import Moments

# An eigenvalue of a correlation matrix under this is rounding, float32 input's included.
NULL = 1e-11


class Kmo(NamedTuple):
    """The Kaiser-Meyer-Olkin measure of sampling adequacy, from 0 to 1.

    It is NaN for a constant column, and throughout where `undefined` gives a reason.
    """

    overall: float
    per_variable: Array
    undefined: Remark | None = None


@dataclass(frozen=True)
class ChiSquareTest:
    """A test's statistic and degrees of freedom; `chi2` is NaN where `undefined` gives a reason."""

    chi2: float
    df: int
    undefined: Remark | None = None

    @property
    def p_value(self) -> float:
        from scipy.special import chdtrc

        return float(chdtrc(self.df, self.chi2))

    def __str__(self) -> str:
        p_value = f"= {self.p_value:.3g}" if self.p_value else "< 1e-300"
        return f"chi2 = {self.chi2:,.2f} on {self.df:,} degrees of freedom, p {p_value}"


def adequacy(spectrum: Model, moments: Moments | None) -> tuple[Kmo, ChiSquareTest]:
    """KMO, and Bartlett's test that no two columns are correlated, on the columns that vary."""
    live = spectrum.std > 0
    if live.sum() < 2:
        return inadequate(remark("few-columns"), live)
    if spectrum.n_rows is not None and spectrum.n_rows <= live.sum():
        return inadequate(remark("few-rows"), live)
    correlation = correlation_of(spectrum, moments)[np.ix_(live, live)]
    values, vectors = eigenpairs(correlation, len(correlation))
    names = named(column_names(spectrum.columns, len(live)), live)
    if dependent := dependent_columns(values, vectors, names):
        return inadequate(remark("singular", dependent), live)
    inverse = vectors.T / values @ vectors
    return _kmo(correlation, inverse, live), _bartlett(values, spectrum)


def inadequate(reason: Remark, live: Array) -> tuple[Kmo, ChiSquareTest]:
    count = int(live.sum())
    return (
        Kmo(np.nan, np.full(len(live), np.nan), remark(reason.code, reason.names, part="kmo")),
        ChiSquareTest(
            np.nan, count * (count - 1) // 2, remark(reason.code, reason.names, part="bartlett")
        ),
    )


def dependent_columns(values: Array, vectors: Array, names: Names) -> Names:
    """The columns that take part in a null vector of a correlation matrix."""
    null = values < NULL
    if not null.any():
        return ()
    # Whatever kept a null eigenvalue from being 0 has also stirred its vector.
    noise = 10 * np.abs(values[null]).max()
    parts = (vectors[null] ** 2).sum(axis=0)
    return named(names, parts > max(min(noise, parts.max() / 100), 1e-16))


def _kmo(correlation: Array, inverse: Array, live: Array) -> Kmo:
    off_diagonal = 1 - np.eye(len(correlation))
    plain = (off_diagonal * correlation**2).sum(axis=0)
    partial = (off_diagonal * inverse**2 / np.outer(inverse.diagonal(), inverse.diagonal())).sum(
        axis=0
    )
    correlated = plain > 1e-24
    if not correlated.any():
        return inadequate(remark("uncorrelated"), live)[0]
    per_variable = np.full(len(live), np.nan)
    per_variable[live] = plain / np.where(correlated, plain + partial, np.nan)
    return Kmo(float(plain.sum() / (plain + partial).sum()), per_variable)


def _bartlett(eigenvalues: Array, spectrum: Model) -> ChiSquareTest:
    p = len(eigenvalues)
    df, factor = p * (p - 1) // 2, spectrum.weight - 1 - (2 * p + 5) / 6
    if spectrum.n_rows is None or factor <= 0:
        code = "no-row-count" if spectrum.n_rows is None else "light-weights"
        return ChiSquareTest(np.nan, df, remark(code, part="bartlett"))
    return ChiSquareTest(max(0.0, float(-factor * np.log(eigenvalues).sum())), df)


def adequacy_notes(kmo: Kmo, bartlett: ChiSquareTest) -> list[str]:
    return [
        str(kmo.undefined or f"KMO: {kmo.overall:.3f}."),
        str(bartlett.undefined or f"Bartlett's test: {bartlett}."),
    ]
