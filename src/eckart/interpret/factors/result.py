"""The result of factor analysis."""

from typing import TYPE_CHECKING, Any

import numpy as np

from eckart.files.atomic import PathLike
from eckart.interpret.factors.solution import METHOD_NAMES, SALIENT, FactorSolution
from eckart.interpret.rotation import OBLIQUE
from eckart.messages import counted, listed
from eckart.results.result import Grid, Summary
from eckart.schema import record

if TYPE_CHECKING:
    from eckart.present.plots.factors import FactorPlots


@record
class FactorModel(FactorSolution):
    """The result of `factor_analysis`: k factors of p standardised columns.

    Attributes:
        loadings: (p, k) after any rotation; the pattern, if that is oblique.
        structure: (p, k) the correlations between the columns and the factors.
        phi: (k, k) the correlations between the factors.
        communalities: (p,) the share of each column's variance that the factors explain.
        uniquenesses: (p,) the share that is the column's own.
        explained: (k,) each factor's share of the total variance.
        test: `chi2`, `df`, `p_value`, `rmsea` and `tli` of the test that k factors are enough.
        scales: the `Reliability` of each factor's items, by the factor's name.
        correlation: (p, p) the matrix that was analysed. `kmo` and `bartlett` judge it.
        associations: how strongly each supplementary or `meta` column goes with each factor.

    Examples:
        >>> f = eckart.factor_analysis("examples/wine.csv", 3, method="paf", rotation="promax")
        >>> f.transform("examples/wine.csv").values.shape
        (178, 3)
        >>> f.save_report("factors.xlsx")
    """

    @property
    def plot(self) -> "FactorPlots":
        from eckart.present.plots.factors import FactorPlots
        from eckart.present.views.components import Components

        shown = Components(
            names=self.names,
            explained=self.explained,
            noun="Factor",
            columns=self.columns,
            loadings=self.loadings,
            correlations=self.structure,
        )
        return FactorPlots(shown, self.transform)

    def save_report(
        self, path: PathLike, *, lang: str = "en", like: str | None = None, data: Any = None
    ) -> None:
        """Write a page (.html), a workbook (.xlsx) or a Word file (.docx), in "en" or "zh".

        Args:
            like: "spss" lists every loading in the order of the columns, as SPSS does by default.
            data: rows whose factor scores the report is to list.
        """
        from eckart.present.report.factors import save_factor_report

        save_factor_report(self, path, lang=lang, like=like, data=data)

    def summary(self) -> Summary:
        names, test = self.names, self.test
        rows = "" if self.n_rows is None else f"{self.n_rows:,} rows, "
        matrix = f"{self.correlation_type.capitalize()} correlations"
        title = (
            f"Factor analysis by {METHOD_NAMES[self.method]} "
            f"({'columns standardised' if self.correlation_type == 'pearson' else matrix}): "
            f"{rows}{len(self.mean):,} columns, {counted(self.k, 'factor')}, "
            f"{self.cumulative[-1]:.1%} explained"
        )
        heading = f"Loadings after {self.rotation}" if self.rotation else "Loadings"
        cells = np.column_stack([self.uniquenesses, self.loadings])
        grids = [
            Grid(heading, self.variables, ["uniqueness", *names], cells),
            Grid("Variance", ["share"], names, self.explained[None], ".2%"),
        ]
        if self.rotation in OBLIQUE:
            grids.append(Grid("Correlations of the factors", names, names, self.phi))
        tli = "" if np.isnan(test.tli) else f", TLI {test.tli:.3f}"
        verdict = f"Test that these factors are enough: {test}. RMSEA {test.rmsea:.3f}{tli}."
        notes = [test.undefined or verdict]
        # Unrotated factors are not meant to divide the items among themselves.
        if self.spectrum is not None and (self.rotation or self.k == 1):
            found = [[len(s.columns), s.alpha, s.omega] for s in self.scales.values()]
            headings, formats = ["items", "alpha", "omega"], ["d", ".3f", ".3f"]
            grids.append(Grid("Reliability", list(self.scales), headings, found, formats))
            stray = {"No factor": self.loads_nowhere, "Several factors": self.loads_twice}
            notes += [
                f"{factors} with a loading of {SALIENT} or more: {listed(items)}."
                for factors, items in stray.items()
                if items
            ]
        return Summary(title, grids, [*notes, *self.remarks])
