"""The files that the user takes away, from the page or by the command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eckart.files.atomic import PathLike
from eckart.files.table import Table
from eckart.files.writers.table import write_table
from eckart.present.explore import recipe
from eckart.present.explore.plots.loadings import curves_record
from eckart.present.explore.plots.outliers import outliers_record
from eckart.present.explore.plots.scores import reversed_axes, scores_record
from eckart.present.explore.plots.scree import scree_record
from eckart.present.explore.sentences import sentences
from eckart.present.explore.shown import Shown
from eckart.present.page import Code, Page, Part, Picture, Section
from eckart.present.plots.rows import draw_outliers, draw_scores
from eckart.present.plots.variables import draw_circle, draw_loadings
from eckart.present.plots.variance import draw_scree
from eckart.present.report.saving import save_report
from eckart.present.report.subject import Choices
from eckart.present.saving import save_page
from eckart.present.writers.figures import drawn

FIGURES, FIGURE_FORMATS = ("scores", "loadings", "scree", "outliers"), ("png", "svg", "pdf")
PRINT_INCHES, PRINT_DPI = (5.0, 4.0), 300


def write_scores(shown: Shown, path: PathLike) -> None:
    """Every row on the kept components, beside its label and its other columns."""
    fitted, origin = shown.fitted, shown.fitted.data.rows.origin
    names = fitted.components.names[: fitted.result.k]
    beside: dict[Any, Any] = {"row": np.arange(1, fitted.data.n_rows + 1)}
    if origin.row_labels is not None:
        beside = origin.row_labels.by_heading
    beside |= {str(name): origin.others[name] for name in fitted.data.others}
    if fitted.settings.rows_out:
        beside["left_out"] = np.where(fitted.is_left_out, "yes", "no")
    beside = {f"{name} (table)" if name in names else name: cells for name, cells in beside.items()}
    write_table(path, Table(fitted.scores[:, : len(names)], tuple(names), others=beside))


def write_model(shown: Shown, path: PathLike) -> None:
    shown.fitted.result.save(path)


def write_report(shown: Shown, path: PathLike) -> None:
    fitted, look, say = shown.fitted, shown.look, shown.say
    # A report is passed on to others, who need not learn the names of the user's folders.
    command = recipe.command(shown, with_folders=False)
    if fitted.settings.method == "pca":
        marks: dict[str, Any] = {"groups": look.colour, "shapes": look.shape}
        groupings = (
            fitted.data.colours(look.colour, shown.lang),
            fitted.data.shapes(look.shape, shown.lang),
        )
        for (option, name), grouping in zip(marks.items(), groupings, strict=True):
            # The report finds by name only the columns that were not analysed, just as they are.
            if name is not None and not (option == "groups" and name in fitted.data.others):
                marks[option] = grouping
        axes = shown.numbers if shown.numbers != [1, 2][: len(shown.axes)] else None
        choices = Choices(shown.lang, axes=axes, command=command)
        save_report(fitted.analysis, path, choices._replace(**marks))
        return
    summary = fitted.result.summary()
    opening: list[Part] = [*sentences(fitted, shown.lang), *pictures(shown, (4.0, 3.3)).values()]
    again = Code(command or recipe.python(fitted))
    sections = [
        Section(say("What was found"), opening),
        Section(say("Components"), [*summary.grids]),
        Section(say("Method"), [summary.title, again]),
    ]
    save_page(
        Page(say("Principal component analysis"), fitted.data.name, sections, shown.lang), path
    )


def pictures(shown: Shown, size: tuple[float, float] = PRINT_INCHES) -> dict[str, Picture]:
    """The page's plots as the static ones draw them, with their axes the same way round."""
    components, say = shown.fitted.components, shown.say
    loadings: Callable[[Any], Any]
    loadings = partial(draw_circle, components.circle_view(shown.numbers, shown.lang))
    if shown.is_curve:
        names = [components.names[j] for j in shown.axes]
        curves = curves_record(shown, components.loadings[:, shown.axes], names)
        loadings = partial(draw_loadings, curves)
    elif len(shown.axes) == 2:
        loadings = partial(_turned, loadings, shown.is_reversed)
    scores = partial(_turned, partial(draw_scores, scores_record(shown)), reversed_axes(shown))
    found = {
        "scores": Picture(say("Scores"), scores, size),
        "loadings": Picture(say("Loadings"), loadings, size),
        "scree": Picture(say("Scree plot"), partial(draw_scree, scree_record(shown)), size),
    }
    if (outliers := outliers_record(shown)) is not None:
        found["outliers"] = Picture(say("Outlier map"), partial(draw_outliers, outliers), size)
    return found


def _turned(draw: Callable[[Any], Any], reversed_axes: list[bool], ax: Any) -> None:
    # Names are laid out when the figure is drawn, and so follow the axes.
    draw(ax)
    for axis, is_reversed in zip((ax.xaxis, ax.yaxis), reversed_axes, strict=True):
        axis.set_inverted(is_reversed)


def _write_figure(shown: Shown, path: PathLike) -> None:
    if (picture := pictures(shown).get(Path(path).stem)) is None:
        raise ValueError("this fit has no such figure")
    with drawn(picture) as figure:
        figure.set_frameon(True)
        figure.savefig(path, dpi=PRINT_DPI, bbox_inches="tight")


def _write_rows(shown: Shown, path: PathLike) -> None:
    Path(path).write_text("".join(f"{row + 1}\n" for row in shown.fitted.settings.rows_out))


# Every file that the page offers.
DOWNLOADS: dict[str, Callable[[Shown, PathLike], None]] = {
    **{f"report.{ending}": write_report for ending in ("html", "docx", "xlsx")},
    **{f"scores.{ending}": write_scores for ending in ("csv", "xlsx")},
    "model.npz": write_model,
    recipe.ROWS_FILE: _write_rows,
    **{f"{name}.{ending}": _write_figure for name in FIGURES for ending in FIGURE_FORMATS},
}
