"""The pages that report on classes, on a field's modes and on faces."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.present.page import Fact, Page, Part, Picture, Section
from eckart.present.plots.classes import MembershipPlots
from eckart.present.plots.faces import FacePlots, draw_pictures
from eckart.present.plots.fields import FieldPlots
from eckart.results.grid import Grid

MOST_MODES, MOST_CLASSES, MOST_FACES = 4, 8, 24
EIGENFACES_SHOWN = 7


def membership_page(
    plots: MembershipPlots, title: str, *, counts: Grid, rows: Grid, method: Sequence[Part]
) -> Page:
    accepting = (plots.distance <= 1).sum(axis=1)
    facts = [
        Fact(f"{len(accepting):,}", "rows checked"),
        Fact(f"{np.count_nonzero(accepting == 1):,}", "in one class"),
        Fact(f"{np.count_nonzero(accepting > 1):,}", "in several"),
        Fact(f"{np.count_nonzero(accepting == 0):,}", "in no class"),
    ]
    rule = (
        "A class accepts a row at a distance of up to 1. A row is labelled with the nearest of "
        "the classes that accept it."
    )
    pictures = [
        Picture(
            f"The class {name} accepts the rows below the line.",
            partial(_on_axes, plots.distances, name),
            (4.0, 2.4),
        )
        for name in plots.classes[: MOST_CLASSES if len(accepting) else 0]
    ]
    sections = [
        Section("Summary", [*facts, rule, counts]),
        Section("Distances", pictures),
        Section("Method", method),
        Section("Rows", [rows]),
    ]
    return Page(title, "Soft independent modelling of class analogy (SIMCA)", sections)


def field_page(
    plots: FieldPlots, title: str, *, method: str, notes: Sequence[str], tables: Sequence[Grid]
) -> Page:
    shown = plots.explained[:MOST_MODES]
    facts = [Fact(f"{share:.1%}", f"of the variance in EOF{i}") for i, share in enumerate(shown, 1)]
    modes: list[Part] = []
    for mode in range(1, len(shown) + 1):
        modes += [
            Picture(
                f"EOF{mode}: the anomaly of {name} for one standard deviation of its series.",
                partial(_on_axes, plots.map, mode, variable=name),
                (4.6, 2.3),
            )
            for name in plots.titles
        ]
        caption = f"EOF{mode}: its series over time."
        modes.append(Picture(caption, partial(_on_axes, plots.series, mode), (3.6, 2.3)))
    spectrum = Picture(
        "Each mode's share of the variance, with its sampling error by North's rule.",
        partial(_on_axes, plots.scree),
    )
    sections = [
        Section("Summary", [*facts, *notes]),
        Section("Modes", modes),
        Section("Variance", [spectrum, tables[0]]),
        Section("Series", tables[1:]),
    ]
    return Page(title, method, sections)


def faces_page(
    plots: FacePlots,
    subtitle: str,
    *,
    findings: Sequence[str],
    matches: Grid,
    pairs: Sequence[Sequence[Array]],
) -> Page:
    """`pairs` has each of the first pictures in `matches`, and the nearest in the gallery."""
    count = min(len(plots.pictures), EIGENFACES_SHOWN)
    tall = float(np.clip(plots.mean_face.shape[0] / plots.mean_face.shape[1], 0.5, 2))
    gallery = Picture(
        "The mean face, and the first eigenfaces: the main ways in which the pictures differ.",
        partial(draw_pictures, pictures=[plots.mean_face, *plots.pictures[:count]]),
        (1.1 * (count + 1), 1.1 * tall),
    )
    found: list[Part] = [
        Picture(f"{name}: {cells[0]}", partial(draw_pictures, pictures=pair), (2.0, tall))
        for name, cells, pair in zip(matches.rows, matches.cells, pairs, strict=False)
    ]
    if found:
        lead = "Each picture is on the left of the gallery's nearest, as the eigenfaces rebuild it."
        found = [lead, *found]
    sections = [
        Section("Summary", findings),
        Section("Matches", found),
        Section("Eigenfaces", [gallery]),
        Section("Distances", [matches] if found else []),
    ]
    return Page("Eigenfaces", subtitle, sections)


def _on_axes(plot: Any, *arguments: Any, **options: Any) -> None:
    """Call a plot with its own arguments, and with the axes that a page passes last."""
    plot(*arguments[:-1], ax=arguments[-1], **options)
