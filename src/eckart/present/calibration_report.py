"""The page that reports on a principal component regression."""

from collections.abc import Sequence

import numpy as np

from eckart.arrays import Array
from eckart.messages import Remark
from eckart.present.language import Wording
from eckart.present.page import MOST_ROWS, Fact, Page, Part, Picture, Section
from eckart.present.plots.calibration import MOST_BARS, CalibrationPlots
from eckart.results.grid import Grid

# Normal errors lie this many of their deviations out in fewer than 1 of 2,000 rows.
GROSS_ERROR = 3.5


def calibration_page(
    fit: CalibrationPlots,
    *,
    intercept: float,
    distances: Array,
    is_workbook: bool,
    n_folds: int,
    steps: Sequence[str],
    remarks: Sequence[Remark],
    lang: str,
) -> Page:
    say = Wording(lang)
    height = 2.4 if fit.is_spectrum else 0.4 + 0.2 * min(len(fit.coef), MOST_BARS)
    predictions = [
        Picture(
            say("Each row is predicted by a fit that did not see it. On the line it is exact."),
            lambda ax: fit.predicted(lang=lang, ax=ax),
        ),
        Picture(
            say("The error of those predictions. Past its low point, components only fit noise."),
            lambda ax: fit.error(lang=lang, ax=ax),
        ),
    ]
    weights = Picture(
        say("How much each variable counts in a prediction."),
        lambda ax: fit.coefficients(lang=lang, ax=ax),
        (9.0 if fit.is_spectrum else 4.0, height),
    )
    method = say(
        "{response} was regressed on the first {k} principal components of {p:,} variables, in "
        "{n:,} rows. Errors were estimated by cross-validation in {folds:,} folds, in each of "
        "which the whole fit was repeated.",
        response=fit.response,
        k=fit.k,
        p=len(fit.coef),
        n=len(fit.measured),
        folds=n_folds,
    )
    prepared = say("The rows first went through {steps}.", steps=say.listed(steps)) if steps else ""
    sections = [
        Section(say("Summary"), _findings(fit, distances, say)),
        Section(say("Predictions"), predictions),
        Section(say("Coefficients"), [weights]),
        Section(say("Method"), [say.paragraph([method, prepared]), *map(say.remark, remarks)]),
        Section(say("Tables"), _tables(fit, intercept, distances, is_workbook, say)),
    ]
    title = say("Predicting {response}", response=fit.response)
    return Page(title, say("Principal component regression"), sections, lang)


def _tables(
    fit: CalibrationPlots, intercept: float, distances: Array, is_workbook: bool, say: Wording
) -> list[Part]:
    """A page leaves long tables to the workbook, since its plots show them better."""
    errors = fit.rmsecv if is_workbook else fit.rmsecv[: max(10, fit.k + 3)]
    curve = np.column_stack([errors, 1 - (errors / fit.spread) ** 2])
    counts = range(1, len(errors) + 1)
    parts: list[Part] = [
        Grid(say("Held-out error"), counts, ["RMSECV", "Q²"], curve, [".4g", ".3f"], "k")
    ]
    if is_workbook or len(fit.coef) <= MOST_BARS:
        terms, cells = [say("Intercept"), *fit.columns], np.append(intercept, fit.coef)[:, None]
        parts.append(Grid(say("Coefficients"), terms, [say("Coefficient")], cells, ".6g"))
    if is_workbook or len(fit.measured) <= MOST_ROWS:
        cells = np.column_stack([fit.measured, fit.fitted, fit.held_out, fit.errors, distances])
        headings = [say("Measured"), say("Fitted"), say("Held out"), say("Error"), say("Distance")]
        # Every column shows the response to the same decimal place.
        places = f".{int(np.clip(2 - np.floor(np.log10(fit.rmsecv.min() or 1)), 0, 12))}f"
        formats = [places] * 4 + [".2f"]
        parts.append(Grid(say("Predictions"), fit.labels, headings, cells, formats, say("Row")))
    if len(parts) < 3:
        parts.append(say("The same report as .xlsx lists every coefficient and every row."))
    return parts


def _findings(fit: CalibrationPlots, distances: Array, say: Wording) -> list[Part]:
    if fit.k > len(fit.rmsecv):
        return [say("So many components leave too few rows to test the fit: keep fewer.")]
    errors, spread, rmse = fit.errors, fit.spread, fit.rmsecv[fit.k - 1]
    share = 1 - (rmse / spread) ** 2
    if share > 0:
        phrase = (
            "A prediction of {response} is typically off by {error:.3g}, where the measured values "
            "have a standard deviation of {spread:.3g}."
        )
    else:
        phrase = (
            "{response} is predicted no better than by its mean: {error:.3g}, not {spread:.3g}."
        )
    found: list[Part] = [
        Fact(f"{rmse:.3g}", "RMSECV"),
        Fact(f"{share:.3f}", "Q²"),
        Fact(f"{fit.k}", say("components")),
        say(phrase, response=fit.response, error=rmse, spread=spread),
    ]
    if (best := fit.rmsecv.min()) < 0.8 * rmse:
        phrase = "With {k} components the error would be {error:.3g}."
        found.append(say(phrase, k=fit.rmsecv.argmin() + 1, error=best))
    typical = 1.4826 * np.median(np.abs(errors))
    if (gross := np.flatnonzero(np.abs(errors) > GROSS_ERROR * typical)).size and typical:
        worst = gross[np.argsort(-np.abs(errors[gross]))]
        phrase = "Predicted far worse than the other rows, and worth measuring again: {names}."
        found.append(say(phrase, names=say.listed(fit.labels[row] for row in worst)))
    if (unlike := np.flatnonzero(distances > 1)).size:
        phrase = "Unlike the other rows in their variables, and so worth a look: {names}."
        farthest = unlike[np.argsort(-distances[unlike])]
        found.append(say(phrase, names=say.listed(fit.labels[row] for row in farthest)))
    return found
