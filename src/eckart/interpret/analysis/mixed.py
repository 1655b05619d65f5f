"""Numbers and categories together: factor analysis of mixed data (FAMD).

Each category becomes a column of zeros and ones, divided by the root of its frequency. A
categorical column then gives a component at most the variance that a standardised number can.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing
from eckart.decompose import Options
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.interpret.analysis.rotated import RotatedModel
from eckart.interpret.coding import Coding
from eckart.interpret.fitting import fit_all
from eckart.interpret.questionnaires.answers import Orders, numbered_as_before, read_answers
from eckart.names import Names
from eckart.numerics.signs import oriented
from eckart.results.decomposition import OnModel, variance_grid
from eckart.results.model import Model
from eckart.results.result import Summary
from eckart.schema import record
from eckart.sources.categories import Category
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows, open_rows

if TYPE_CHECKING:
    from eckart.present.plots.components import ModelPlots


class Links(NamedTuple):
    """The table's own columns, numbers first.

    Attributes:
        coordinates: (q, k) a number's squared correlation with each component, or a
            categorical column's eta2.
        contribution: (q, k) in per cent.
    """

    names: Names
    coordinates: Array
    contribution: Array


def count_dimensions(coding: Coding, model: Model) -> int:
    """How many directions can vary: each column's indicators add up to 1."""
    varying = np.count_nonzero(model.std[: len(coding.numeric)])
    return int(varying) + sum(len(kinds) - 1 for kinds in coding.categories.values())


def divisors(coding: Coding, mean: Array, std: Array, dof_ratio: float) -> Array:
    """What each centred column is divided by. `dof_ratio` is (n - ddof) / n."""
    indicator = np.arange(mean.shape[-1]) >= len(coding.numeric)
    spread = np.where(indicator, np.sqrt(np.abs(mean) / dof_ratio), std)
    return np.where(std > 0, spread, 1.0)


def fit_mixed(coding: Coding, rows: Dense, options: Options) -> Model:
    """All the components, as a model of the encoded table.

    The m indicators of a column span the same m - 1 dimensions as that many uncorrelated
    columns of unit variance. With those in their place, this is a PCA of correlations.
    """
    q, spans = len(coding.numeric), list(coding.spans.values())
    weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
    shares = [weights @ rows.values[:, span] / rows.weight for span in spans]
    bases = [_orthogonal_complement(np.sqrt(share)) for share in shares]
    contrasts = [
        basis / np.sqrt(share) @ rows.values[:, span].T
        for basis, share, span in zip(bases, shares, spans, strict=True)
    ]
    values = np.vstack([rows.values[:, :q].T, *contrasts]).T
    if not values.size:
        raise ValueError("no column varies, so there is nothing to analyse")
    names = (*coding.numeric, *range(q, values.shape[1]))
    count = min(options.k, *values.shape) if isinstance(options.k, int) else None
    found = fit_all(Dense(values, rows.weights, names), options._replace(k=count))[0]

    ends = np.cumsum([q, *map(len, bases)])
    own, *parts = np.split(found.components, ends[:-1], axis=1)
    components = np.hstack([own, *map(np.matmul, parts, bases)])
    share, dof_ratio = np.concatenate(shares), 1 - found.ddof / found.weight
    varies = np.concatenate([np.full(len(part), len(part) > 1) for part in shares])
    mean = np.r_[found.mean[:q], share]
    std = np.r_[found.std[:q], np.sqrt(np.where(varies, share * (1 - share), 0) / dof_ratio)]
    return replace(
        found,
        components=oriented(components, options.sign),
        mean=mean,
        scale=divisors(coding, mean, std, dof_ratio),
        std=std,
        columns=coding.columns,
        mean_rest=None,
    )


def links_of(coding: Coding, model: Model) -> Links:
    starts = [*range(len(coding.numeric)), *(span.start for span in coding.spans.values())]
    parts = np.where(model.deviations > 0, np.add.reduceat(model.components.T**2, starts), 0)
    return Links((*coding.numeric, *coding.categories), parts * model.eigenvalues, 100 * parts)


@record
class MixedModel(OnModel):
    """What `Analysis.save` writes if the table had categories or text answers.

    Attributes:
        model: the components, with a column for each number and for each category.
        numeric: the names of the numeric columns.
        categories: each categorical column's name, and its categories.
        answers: each column of text answers, with those answers from the least up.

    Examples:
        >>> eckart.analyze("examples/wine.csv", k=2, categorical="cultivar").save("mixed.npz")
        >>> mixed = eckart.load("mixed.npz")
        >>> mixed.categories
        (('cultivar', ('A', 'B', 'C')),)
        >>> mixed.transform("examples/wine.csv").values.shape
        (178, 2)
    """

    kind: ClassVar[str] = "mixed"

    model: Model | RotatedModel
    numeric: Names
    categories: tuple[tuple[Hashable, tuple[Category, ...]], ...]
    answers: Orders = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.model.names

    @property
    def plot(self) -> "ModelPlots":
        return replace(self.model.plot, transform=self.transform)

    def transform(self, data: Any, **options: Any) -> Any:
        """The scores of a table's rows, in the kind of container that they came in."""
        if hasattr(data, "iloc") and data.ndim == 1:
            return self.transform(data.to_frame().T.infer_objects(), **options).iloc[0]
        if self.answers:
            data = numbered_as_before(data, self.answers)
        if not self.categories:
            return self.model.transform(data, **options)
        table = self._coded(data)
        dtype = np.promote_types(table.dtype, self.model.components.dtype)
        scores = self.model.transform(table.values, **options).astype(dtype, copy=False)
        return table.block.wrap_output(scores, self.names)

    def with_missing(self, missing: Missing) -> Self:
        """The same fit, which treats the missing cells of new rows in this way."""
        return replace(self, model=self.model.with_missing(missing))

    def read(self, path: Any, reading: ReadOptions) -> Table:
        """A file, read whole, as the columns of numbers that `model` takes."""
        keep = *reading.keep, *(str(name) for name, _ in self.categories)
        table = read_answers(path, self.answers, replace(reading, keep=keep))
        if not self.categories:
            return table
        columns = tuple(map(str, self._coding.columns))
        return replace(table, values=self._coded(table).values, columns=columns)

    def inverse_transform(self, scores: Any) -> Any:
        """The numbers that these scores stand for, and a share for each category."""
        return self.model.inverse_transform(scores)

    def summary(self) -> Summary:
        if not self.categories:
            return self.model.summary()
        title = (
            f"PCA of mixed data (columns standardised): {len(self.numeric):,} numeric and "
            f"{len(self.categories):,} categorical columns, {len(self.explained):,} kept"
        )
        grid = variance_grid("Variance", self.names, self.eigenvalues, self.explained)
        return Summary(title, [grid])

    def check_loaded(self) -> None:
        if [*map(str, self._coding.columns)] != [*map(str, self.model.columns or ())]:
            raise ValueError("categories that are not those of the model")

    def _coded(self, data: Any) -> Rows:
        names = [*map(str, (*self.numeric, *dict(self.categories)))]
        table = open_rows(data, interpret=True, keep=names)
        return self._coding.encode_new(table, self.model.missing)

    @property
    def _coding(self) -> Coding:
        return Coding(self.numeric, dict(self.categories))


def _orthogonal_complement(vector: Array) -> Array:
    """Orthonormal rows that complete a vector to a basis."""
    return np.linalg.qr(vector[:, None], mode="complete")[0].T[1:]
