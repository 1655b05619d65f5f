"""The results of the three methods, which print, plot and write their reports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from eckart.files.atomic import PathLike
from eckart.interpret.ordination.points import Cloud
from eckart.interpret.ordination.solutions import (
    AnswerSolution,
    CountSolution,
    DistanceSolution,
    Ordination,
)
from eckart.results.decomposition import variance_grid
from eckart.results.result import Grid, Summary
from eckart.schema import record

if TYPE_CHECKING:
    from eckart.present.plots.maps import AnswerPlots, CountPlots, DistancePlots


class _Reported(Ordination):
    def save_report(
        self,
        path: PathLike,
        *,
        lang: str = "en",
        axes: Sequence[int] | None = None,
        groups: Any = None,
        command: str | None = None,
    ) -> None:
        """Write a page (.html), a workbook (.xlsx) or a Word file (.docx), in "en" or "zh".

        Args:
            axes: the two dimensions to draw, counted from 1.
            groups: a value for each row, to colour it by. A Series is matched by label.
            command: a command line to show as the way to make the report again.
        """
        from eckart.present.report.maps import save_map_report

        save_map_report(self, path, lang=lang, axes=axes, groups=groups, command=command)

    def _grid(self, title: str, cloud: Cloud) -> Grid:
        return Grid(title, cloud.names, self.names, cloud.coordinates)


@record
class Correspondence(CountSolution, _Reported):
    """The map of a table of counts, in k dimensions. `correspondence` returns it.

    Attributes:
        eigenvalues: (k,) each dimension's inertia.
        explained: (k,) their shares of `total_inertia`.
        scores: (n, k) the rows' principal coordinates.
        rows: their `names`, `coordinates`, `mass`, `cos2`, and `contribution` in per cent.
        variables: the same for the columns.
        supplementary: the same for the columns that did not shape the map, or None.
        test: Pearson's test that the rows and the columns are independent.

    Examples:
        >>> found = eckart.correspondence("examples/party_by_views.csv", 2)
        >>> round(found.cramers_v, 2)
        0.31
        >>> found.variables.names[found.variables.contribution[:, 0].argmax()]
        'strong Republican'
    """

    @property
    def plot(self) -> "CountPlots":
        from eckart.present.plots.maps import CountPlots

        return CountPlots(self)

    def summary(self) -> Summary:
        title = (
            f"Correspondence analysis: {self.shape[0]:,} rows, {self.shape[1]:,} columns, "
            f"{self.k:,} kept, total inertia {self.total_inertia:.4g}"
        )
        grids = [
            variance_grid("Inertia", self.names, self.eigenvalues, self.explained),
            self._grid("Rows", self.rows),
            self._grid("Columns", self.variables),
        ]
        if self.supplementary is not None:
            grids.append(self._grid("Supplementary columns", self.supplementary))
        test = self.test
        verdict = test if test.undefined is None else f"none, since {test.undefined}"
        note = f"Test of independence: {verdict}. Cramér's V is {self.cramers_v:.3f}."
        return Summary(title, grids, [note, *self.remarks])


@record
class MultipleCorrespondence(AnswerSolution, _Reported):
    """The map of the answers to q questions, in k dimensions. `multiple_correspondence` returns it.

    Attributes:
        eigenvalues: (k,) each dimension's inertia.
        adjusted_explained: (k,) Greenacre's shares, which say more than the raw `explained`.
        scores: (n, k) the rows' principal coordinates.
        variables: the categories' `names`, `coordinates`, `counts`, `cos2` and `contribution`.
        eta2: (q, k) the share of each dimension's variance that each question explains.
        supplementary: the categories that did not shape the map, with their `v_test`, or None.
        supplementary_numbers: such columns of numbers, whose `coordinates` are correlations.

    Examples:
        >>> beside = ["vote", "age"]
        >>> found = eckart.multiple_correspondence("examples/voters.csv", 2, supplementary=beside)
        >>> dict(zip(found.columns, found.eta2[:, 0].round(2).tolist()))
        {'party': 0.82, 'views': 0.81, 'education': 0.04}
    """

    @property
    def plot(self) -> "AnswerPlots":
        from eckart.present.plots.maps import AnswerPlots

        return AnswerPlots(self)

    def summary(self) -> Summary:
        variables = self.variables
        title = (
            f"Multiple correspondence analysis: {self.n_rows:,} rows, {len(variables.levels):,} "
            f"variables, {len(variables):,} categories, {self.k:,} kept"
        )
        cells = np.column_stack([self.eigenvalues, self.explained, self.adjusted_explained])
        headings = ["eigenvalue", "share", "adjusted share"]
        grids = [
            Grid("Inertia", self.names, headings, cells, [".6g", ".2%", ".2%"]),
            Grid("Variables (eta2)", variables.variables, self.names, self.eta2),
            self._grid("Categories", variables),
        ]
        for heading, cloud in (
            ("Supplementary categories", self.supplementary),
            ("Supplementary correlations", self.supplementary_numbers),
        ):
            if cloud is not None:
                grids.append(self._grid(heading, cloud))
        return Summary(title, grids, self.remarks)


@record
class PrincipalCoordinates(DistanceSolution, _Reported):
    """Points in k dimensions that match given distances. `principal_coordinates` returns it.

    Attributes:
        scores: (n, k) the coordinates.
        eigenvalues: (k,) their sums of squares, as in R's `cmdscale`.
        explained: (k,) their shares of the sum of the positive eigenvalues.
        spectrum: all the eigenvalues, negative ones too.
        is_euclidean: whether points in some space have these distances.
        negative_share: the negative eigenvalues' share of the sum of all their sizes.
        stress: the error of the distances on the map, relative to the distances.

    Examples:
        >>> found = eckart.principal_coordinates([[0, 3, 4], [3, 0, 5], [4, 5, 0]], 2)
        >>> found.is_euclidean
        True
        >>> np.allclose(found.transform([0, 3, 4]), found.scores[0])
        True
    """

    @property
    def plot(self) -> "DistancePlots":
        from eckart.present.plots.maps import DistancePlots

        return DistancePlots(self)

    def summary(self) -> Summary:
        grids = [
            variance_grid("Eigenvalues", self.names, self.eigenvalues, self.explained),
            self._grid("Rows", self.rows)._replace(formats=".5g"),
        ]
        note = "The distances are Euclidean."
        if not self.is_euclidean:
            size = -self.lowest_eigenvalue / self.eigenvalues[0]
            note = f"Not Euclidean: the lowest eigenvalue is -{size:.2%} of the first"
            share = f", and the negative ones are {self.negative_share:.2%} of all by size"
            note += f"{share}." if self.has_all_eigenvalues else " or less."
        title = f"Principal coordinates: {self.n_rows:,} rows, {self.k:,} kept"
        return Summary(title, grids, [note, *self.remarks])
