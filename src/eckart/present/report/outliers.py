"""The rows that do not belong with the others, and how to set them aside."""

import shlex

import numpy as np

from eckart.arrays import Array
from eckart.interpret.analysis.outliers import CONFIDENCE
from eckart.present.language import shortened
from eckart.present.page import Code, Part, Section
from eckart.present.report import pictures
from eckart.present.report.subject import Subject, number_format
from eckart.present.views.bars import largest
from eckart.results.grid import Grid

# Chance seldom takes a row this many times past a limit of T² or Q.
FAR = 2.5
# Past this share of the rows, outliers are a feature of the table. Chance gives 2%.
CROWD = 0.06
MOST_NAMED, MOST_LISTED, MOST_IN_WORKBOOK = 12, 30, 2000


def finding(subject: Subject, advice: str) -> str:
    """The clear outliers; or all of them, if they are more than chance would give."""
    from scipy.special import bdtrc

    say, clear, n_rows = subject.say, _clear(subject), subject.analysis.model.n_rows or 0
    count = len(subject.outliers)
    if not len(clear) and not (count and bdtrc(count - 1, n_rows, 1 - CONFIDENCE**2) < 0.01):
        return ""
    found = clear if len(clear) else subject.outliers
    names = subject.row_names(np.sort(found) if len(found) <= MOST_NAMED else found[:5])
    if len(found) == 1:
        phrase = "The row {names} is an outlier."
    elif len(found) <= MOST_NAMED:
        phrase = "The rows {names} are outliers."
    else:
        phrase = "{count:,} rows ({share:.1%}) are outliers, and the farthest out are {names}."
    share = len(found) / n_rows
    sentences = [say(phrase, names=say.listed(names, MOST_NAMED), count=len(found), share=share)]
    if others := count - len(found):
        phrase = (
            "One more lies nearer to the limits."
            if others == 1
            else "Another {count:,} lie nearer to the limits."
        )
        sentences.append(say(phrase, count=others))
    if count > max(MOST_NAMED, CROWD * n_rows):
        advice = say(
            "So many usually come from separate groups or skewed columns, not from errors."
        )
    return say.paragraph([*sentences, advice])


def _clear(subject: Subject) -> Array:
    """The outliers that lie far past a limit, the farthest first."""
    rows, found = subject.analysis.rows, subject.outliers
    return found if rows is None else found[rows.diagnostics.excess[found] >= FAR]


def section(subject: Subject) -> Section:
    say, rows, found = subject.say, subject.analysis.rows, subject.outliers
    if rows is None or rows.diagnostics.undefined:
        return Section(say("Outliers"), [subject.reasons("outliers")])
    introduction = [
        say(
            "T² measures how far a row lies along the components, and Q how far off them. Both "
            "come from a robust fit with k = {k:,}, so that outliers cannot hide each other.",
            k=rows.diagnostics.k,
        ),
        say(
            "Rows past a limit: {count:,}, where chance alone would give about {chance:,.0f}.",
            count=len(found),
            chance=(1 - CONFIDENCE**2) * (subject.analysis.model.n_rows or 0),
        ),
    ]
    parts: list[Part] = [say.paragraph(introduction)]
    if not subject.is_curve:
        parts += pictures.outlier_map(subject)
    if len(found):
        parts += [
            pictures.outlier_parts(subject, int(found[0])),
            _table(subject),
            *_advice(subject),
        ]
    return Section(say("Outliers"), parts)


def _table(subject: Subject) -> Grid:
    assert subject.analysis.rows is not None
    say, found = subject.say, subject.analysis.rows.diagnostics
    rows = subject.outliers[: MOST_IN_WORKBOOK if subject.for_workbook else MOST_LISTED]
    parts = [_largest_parts(subject, row) for row in found.contributions(rows)]
    cells = list(zip(found.t2[rows], found.q[rows], found.excess[rows], parts, strict=True))
    headings = [
        f"T² (> {found.t2_limit:.3g})",
        f"Q (> {found.q_limit:.3g})",
        say("Times the limit"),
        say("Largest parts"),
    ]
    formats = [",.1f", ",.1f" if found.q_limit >= 1 else number_format(found.q_limit), ",.1f", ""]
    title = say("Outliers") if len(rows) == len(subject.outliers) else say("The farthest outliers")
    return subject.row_table(title, headings, cells, formats, rows)


def _largest_parts(subject: Subject, parts: Array) -> str:
    names = subject.analysis.columns
    return ", ".join(
        f"{shortened(names[j], 24)} {'↓' if parts[j] < 0 else '↑'} {abs(parts[j]):.0f}%"
        for j in largest(np.abs(parts), 3)
    )


def _advice(subject: Subject) -> list[Part]:
    say = subject.say
    check = say("An outlier may be an error, or the most telling row, so look at each first.")
    if subject.choices.command is None:
        how = say("This argument of analyze keeps them in the plots, but out of the fit:")
        return [say.paragraph([check, how]), Code("supplementary_rows=analysis.rows.outlier")]
    how = say("To keep them in the plots, but out of the fit, add one of these to the command:")
    clear = _clear(subject)
    names = subject.row_names(np.sort((clear if len(clear) else subject.outliers)[:MOST_NAMED]))
    listed = ",".join(f'"{name}"' if "," in name else name for name in names)
    return [
        say.paragraph([check, how]),
        Code("--set-aside-outliers"),
        Code(f"--supplementary-rows {shlex.quote(listed)}"),
    ]
