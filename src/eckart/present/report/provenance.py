"""What was read, what was left out or is not defined, and how to get the same report again."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from eckart.numerics.signs import oriented
from eckart.present.language import capitalised
from eckart.present.page import Code, Part, Section
from eckart.present.report.shared import CORRELATIONS, GAPS, adequacy_for_paper, label_table
from eckart.present.report.subject import Subject
from eckart.results.grid import Grid

ROTATION_NAMES = {name.lower(): name for name in ("Varimax", "Quartimax", "Promax", "Oblimin")}


def reading_section(subject: Subject) -> Section:
    analysis, say = subject.analysis, subject.say
    origin, selection = analysis.origin, analysis.selection
    source = subject.file_name or say("The data")
    if selection is None:
        phrase = "{source} holds a summary of {columns:,} variables, without their rows."
    elif selection.n_rows == analysis.model.n_rows:
        phrase = "{source} has {rows:,} rows, and all of them shape the components."
    else:
        phrase = "{source} has {rows:,} rows, of which {used:,} shape the components."
    counts = {"rows": selection and selection.n_rows, "used": analysis.model.n_rows}
    parts: list[Part] = [
        say.paragraph(
            [say(phrase, source=source, columns=len(analysis.columns), **counts), *_roles(subject)]
        ),
        *map(say.sentence, (*origin.reader_remarks, *analysis.remarks)),
        subject.reasons("rows"),
        *label_table(analysis.columns, origin, subject.for_workbook, say),
    ]
    if subject.choices.command is not None and analysis.model.n_rows is None:
        parts.append(say("Give their number with --rows, for the tests and rules that need it."))
    return Section(say("What was read"), parts)


def method_section(subject: Subject) -> Section:
    analysis, say = subject.analysis, subject.say
    model = analysis.model
    matrix = "Correlation: each variable is centred and standardised"
    if analysis.coding is not None:
        matrix = "Numbers and categories together (FAMD)"
    elif analysis.correlation_type != "pearson":
        matrix = CORRELATIONS[analysis.correlation_type]
    elif not model.scaled:
        matrix = "Covariance: each variable is centred, and not scaled"
    elif model.scaled_by == "pareto":
        matrix = "Pareto: each variable is centred, and divided by the root of its deviation"
    elif model.scaled_by == "given":
        matrix = "Covariance: each variable is centred, and divided by a given number"
    signs = "The largest entry of each component is positive"
    settings = {
        say("Steps"): " → ".join(map(str, model.steps)) or say("None"),
        say("Matrix"): capitalised(say(matrix)),
        say("Divisor of variances"): f"n − {model.ddof:g}" if model.ddof else "n",
        say("Signs"): say(signs if _sign(subject) == "max" else "Each component's sum is positive"),
        say("Rotation"): rotation_name(subject),
        say("Estimated relative error of the eigenvalues"): f"≤ {model.error.max():.0e}",
        say("Software"): f"eckart {version('eckart')}",
    }
    cells = [[value] for value in settings.values()]
    grid = Grid(say("Settings"), list(settings), [say("Value")], cells, corner=say("Setting"))
    if subject.choices.command is None:
        again: list[Part] = [
            say("This call gives the same analysis of the same data:"),
            Code(_call(subject)),
        ]
    else:
        phrase = "This command makes the report again. A file's folders may have to be added."
        again = [say(phrase), Code(subject.choices.command)]
    return Section(say("Method"), [say.paragraph(_for_paper(subject)), grid, *again])


def _for_paper(subject: Subject) -> Iterator[str]:
    """The sentences of a paragraph on the method."""
    analysis, say, model = subject.analysis, subject.say, subject.analysis.model
    if analysis.coding is not None:
        phrase = "A factor analysis of mixed data was carried out on {count:,} variables{size}."
    elif model.standardised:
        phrase = (
            "A principal component analysis was carried out on the {correlations} of {count:,} "
            "variables{size}."
        )
    else:
        phrase = (
            "A principal component analysis was carried out on the covariances of {count:,} "
            "variables{size}."
        )
    yield say(
        phrase,
        correlations=say(CORRELATIONS[analysis.correlation_type]),
        count=subject.variable_count,
        size="" if model.n_rows is None else say(" (N = {rows:,})", rows=model.n_rows),
    )
    preparation = [*map(str, model.steps)]
    if model.scaled_by != "std":
        preparation.append(
            say("Pareto scaling" if model.scaled_by == "pareto" else "given divisors")
        )
    if preparation:
        yield say("The data was prepared by {steps}.", steps=say.listed(preparation, 20))
    yield from (say(GAPS[r.code], **r.values) for r in analysis.remarks if r.code in GAPS)
    if count := len(analysis.supplementary_rows):
        yield say("Supplementary cases ({count:,}) took no part in the fit.", count=count)
    yield adequacy_for_paper(analysis.kmo, analysis.bartlett, say)
    if analysis.k == 1:
        phrase = "One component was retained, and explained {share:.1%} of the variance."
    else:
        phrase = "The {k:,} components that were retained explained {share:.1%} of the variance."
    yield say(phrase, k=analysis.k, share=analysis.cumulative[-1])
    if (rotated := analysis.rotated) is not None and len(rotated.matrix) > 1:
        phrase = (
            "The rotation was oblique ({name})."
            if rotated.oblique
            else "The rotation was orthogonal ({name})."
        )
        yield say(phrase, name=rotation_name(subject))
    yield say("The analysis was computed with eckart {version}.", version=version("eckart"))


def rotation_name(subject: Subject) -> str:
    rotated, say = subject.analysis.rotated, subject.say
    if rotated is None:
        return say("None")
    name = say(ROTATION_NAMES[rotated.method])
    return say("{name} with Kaiser normalisation", name=name) if subject.is_normalised else name


def _roles(subject: Subject) -> Iterator[str]:
    analysis, say = subject.analysis, subject.say
    categorical = () if analysis.coding is None else tuple(analysis.coding.categories)
    numeric = analysis.columns if analysis.coding is None else analysis.coding.numeric
    beside = [name for name in analysis.groups if name not in categorical]
    beside += analysis.supplementary.names if analysis.supplementary else ()
    headings = analysis.origin.row_labels.headings if analysis.origin.row_labels else ()
    roles: dict[str, Any] = {
        "Variables: {names}.": numeric,
        "Categorical variables: {names}.": categorical,
        "Supplementary columns, which do not shape the components: {names}.": beside,
        "Columns of the sample sheet: {names}.": analysis.origin.meta,
        "Supplementary rows: {names}.": subject.row_names(analysis.supplementary_rows),
        "The rows are named by {names}.": [*filter(None, headings)],
    }
    for phrase, names in roles.items():
        if len(names):
            yield say(phrase, names=say.listed(names, 30))
    if _is_weighted(subject):
        yield say(
            "The rows are weighted, and count as {total:,.6g} in all.", total=analysis.model.weight
        )


def _call(subject: Subject) -> str:
    """The call of `analyze`, with every argument that differs from its default."""
    analysis, model = subject.analysis, subject.analysis.model
    active = [] if analysis.coding is None else list(analysis.coding.categories)
    groups = [name for name in analysis.groups if name not in active]
    numbered = [name for name in groups if analysis.origin.others[name].dtype.kind in "fiu"]
    beside = [*(analysis.supplementary.names if analysis.supplementary else ()), *groups]
    settings = {
        "steps": ([*map(str, model.steps)], []),
        "scale": ("pareto" if model.scaled_by == "pareto" else model.scaled, True),
        "supplementary": (beside, []),
        "supplementary_rows": (analysis.supplementary_rows[:1000].tolist(), []),
        "categorical": (active + numbered, []),
        "rotation": (analysis.rotated and analysis.rotated.method, None),
        "normalize": (subject.is_normalised, True),
        "missing": (model.missing, "refuse"),
        "sign": (_sign(subject), "max"),
        "ddof": (model.ddof, 1),
    }
    given = {name: repr(value) for name, (value, usual) in settings.items() if value != usual}
    if analysis.supplementary_rows.size > 1000:
        given["supplementary_rows"] = "supplementary_rows"
    if model.scaled_by == "given":
        given["scale"] = "scale"
    if _is_weighted(subject):
        given["weights"] = "weights"
    given |= analysis.arguments
    arguments = "".join(f", {name}={value}" for name, value in given.items())
    return f"eckart.analyze(data, k={analysis.k}{arguments})"


def _is_weighted(subject: Subject) -> bool:
    selection = subject.analysis.selection
    if selection is None or selection.weights is None:
        return False
    unweighted = np.ones(selection.n_rows)
    unweighted[subject.analysis.supplementary_rows] = 0
    unweighted[selection.incomplete[: selection.n_dropped]] = 0
    unweighted[selection.empty] = 0
    return not np.array_equal(selection.weights, unweighted)


def _sign(subject: Subject) -> str:
    """The rule that the signs follow. Where both rules agree, either is true."""
    analysis = subject.analysis
    axes = analysis.components
    if analysis.rotated is not None:
        axes = np.vstack([axes, analysis.rotated.loadings.T])
    return "max" if np.array_equal(oriented(axes.copy(), "max"), axes) else "sum"
