"""What was read, what was left out or is not defined, and how to get the same report again."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from eckart.interpret.rotation import OBLIQUE
from eckart.present.language import Wording, capitalised
from eckart.present.page import Code, Part, Section
from eckart.present.report.shared import (
    CORRELATIONS,
    GAPS,
    adequacy_for_paper,
    label_table,
    weighting,
)
from eckart.present.report.subject import Subject
from eckart.results.grid import Grid

ROTATION_NAMES = {name.lower(): name for name in ("Varimax", "Quartimax", "Promax", "Oblimin")}
LONGEST_TYPED = 1000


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
    if analysis.arguments.get("sign") == "sum":
        signs = "Each component's sum is positive"
    settings = {
        say("Steps"): " → ".join(map(str, model.steps)) or say("None"),
        say("Matrix"): capitalised(say(matrix)),
        say("Divisor of variances"): f"n − {model.ddof:g}" if model.ddof else "n",
        say("Signs"): say(signs),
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
        yield rotation_for_paper(rotated.method, rotated.normalized, say)
    yield say("The analysis was computed with eckart {version}.", version=version("eckart"))


def rotation_name(subject: Subject) -> str:
    rotated, say = subject.analysis.rotated, subject.say
    if rotated is None:
        return say("None")
    return rotation_words(rotated.method, rotated.normalized, say)


def rotation_words(method: str, normalized: bool, say: Wording) -> str:
    name = say(ROTATION_NAMES[method])
    return say("{name} with Kaiser normalisation", name=name) if normalized else name


def rotation_for_paper(method: str, normalized: bool, say: Wording) -> str:
    phrase = (
        "The rotation was oblique ({name})."
        if method in OBLIQUE
        else "The rotation was orthogonal ({name})."
    )
    return say(phrase, name=rotation_words(method, normalized, say))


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
    yield weighting(analysis.model, say) if "weights" in analysis.arguments else ""


def _call(subject: Subject) -> str:
    """The call of `analyze`, with every argument that differs from its default."""
    analysis = subject.analysis
    given = {
        **analysis.arguments,
        "steps": [*map(str, analysis.model.steps)] or None,
        "supplementary_rows": analysis.supplementary_rows.tolist() or None,
        "rotation": analysis.rotated and analysis.rotated.method,
    }
    typed = (
        f", {name}={_typed(name, value)}" for name, value in given.items() if value is not None
    )
    return f"eckart.analyze(data, k={analysis.k}{''.join(typed)})"


def _typed(name: str, value: Any) -> str:
    """A short value as it is typed, and any other by its argument's name. A path stays private."""
    is_plain = isinstance(value, str | int | float | list | tuple) and name != "meta"
    return repr(value) if is_plain and len(repr(value)) <= LONGEST_TYPED else name
