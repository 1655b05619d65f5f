"""Soft independent modelling of class analogy (Wold): a control chart for each class."""

from functools import partial
from typing import Any

import numpy as np

from eckart.applications.monitoring.fit import monitor
from eckart.applications.simca.result import ClassModels
from eckart.checks import Missing, check_confidence
from eckart.decompose import K, parse_steps
from eckart.labels import RowLabels
from eckart.messages import Remark, for_caller, log, quoted
from eckart.remarks import log_skipped
from eckart.sources.categories import MISSING, Categorical
from eckart.sources.covariates import rows_with_covariates
from eckart.sources.dense import Dense
from eckart.sources.tables import open_rows
from eckart.steps.divisors import Scale
from eckart.steps.learning import learn_in_memory
from eckart.steps.spectrum import spectrum_rows
from eckart.steps.step import covariates_of


def simca(
    x: Any,
    labels: Any,
    k: K = "cv",
    confidence: float = 0.99,
    *,
    steps: Any = (),
    scale: Scale = True,
    columns: Any = None,
    meta: Any = None,
    weights: Any = None,
    missing: Missing = "refuse",
) -> ClassModels:
    """Model each class by its own components, so that a new row may fit one, several or none.

    Args:
        x: (n, p) any rows that `pca` takes. A frame's ids and text are left out, as a file's are.
        labels: each row's class, or the name of a column of x. A Series is matched by label. Rows
            without a class are left out.
        k: as for `pca`. A share or a rule is applied to each class by itself.
        confidence: the share of its own new members that a class accepts.
        steps: as for `pca`. They are learnt once, from all the classes.
        scale: standardise the columns within each class.
        columns: the variables, by name or position, in place of those that the rules choose.
        meta: a sample sheet, whose columns may be named as `labels` and `weights`.
        weights: how many times each row counts, or the name of the column that says so.
        missing: "refuse" missing cells, "drop" their rows, or "fit" every observed cell.

    Examples:
        >>> classes = eckart.simca("examples/wine.csv", "cultivar")
        >>> classes.check("examples/wine.csv").label[[0, 100, 177]].tolist()
        ['A', 'B', 'C']
    """
    check_confidence(confidence)
    roles = [labels] if isinstance(labels, str) else []
    table = open_rows(
        x, weights=weights, missing=missing, interpret=True, columns=columns, meta=meta, keep=roles
    )
    table, cells, name = table.role(labels, for_caller(python="labels", command="classes"))
    steps = parse_steps(steps)
    table = spectrum_rows(rows_with_covariates(table, covariates_of(steps)), steps)
    column, remarks = Categorical.of(name, cells), list(table.remarks)
    if unlabelled := int(np.count_nonzero(column.is_missing)):
        template = "Left out {count: row} without a class."
        remarks.append(Remark("no-class", template, count=unlabelled))
        log(remarks[-1])
    classes = tuple(category for category in column.categories if category != MISSING)
    if not classes:
        raise ValueError(f"no row has a class in {name!r}")
    learnt, rows = learn_in_memory(steps, table)
    places, row_labels = np.flatnonzero(table.selection.active), table.origin.row_labels
    row_labels = RowLabels.of(places + 1) if row_labels is None else row_labels[places]
    # A chart holds out runs of neighbouring rows, but a class's rows have no order in time.
    order = np.random.default_rng(0).permutation(len(places))
    # T² and Q are nearly independent, so each limit lets through the root of the share.
    chart_of = partial(monitor, k=k, confidence=confidence**0.5, scale=scale, missing=missing)

    charts = []
    for code, label in enumerate(classes):
        own = order[column.codes[places[order]] == code]
        members = Dense(rows.values[own], None, rows.columns, row_labels[own])
        try:
            chart = chart_of(members, weights=None if rows.weights is None else rows.weights[own])
        except ValueError as error:
            raise ValueError(
                f"the class {quoted(label)} ({members.n_rows:,} rows) cannot be modelled: {error}"
            ) from None
        charts.append(chart)
        remarks += [each for each in chart.remarks if each.code == "wild-normal-rows"]
    log_skipped(remarks)
    return ClassModels(
        classes=classes,
        charts=tuple(charts),
        confidence=float(confidence),
        steps=learnt,
        input_columns=table.columns,
        n_inputs=table.block.n_columns,
        remarks=tuple(remarks),
    )
