"""The report's plots, each with a caption that says how to read it."""

from functools import partial
from typing import Any

from eckart.present.page import Picture
from eckart.present.plots.points import MOST_MARKERS
from eckart.present.plots.rows import MOST_ELLIPSES, MOST_NAMED
from eckart.present.plots.variables import MOST_ARROWS, MOST_BARS
from eckart.present.report.subject import Subject

LINE = 0.17


def scree(subject: Subject) -> Picture:
    caption = subject.say(
        "Scree plot: each component's share of the variance, and the running total."
    )
    intervals = subject.intervals is not None
    if intervals:
        caption = subject.say.paragraph(
            [caption, subject.say("Lines are 95% bootstrap intervals.")]
        )
    return Picture(caption, _drawing(subject, "scree", intervals=intervals), (5.2, 3.0))


def overview(subject: Subject) -> list[Picture]:
    """The rows and the variables, side by side."""
    pictures = [variables(subject)]
    return pictures if subject.analysis.scores is None else [scores(subject), *pictures]


def scores(subject: Subject) -> Picture:
    analysis, say, n_rows = subject.analysis, subject.say, len(subject.labels)
    sentences = [say("The rows. Those that lie close together are alike.")]
    if analysis.k > 1 and _has_ellipses(subject):
        sentences.append(say("An ellipse would hold 95% of its group, if that were normal."))
    if analysis.k > 1 and analysis.supplementary_rows.size:
        sentences.append(say("Supplementary rows are ringed."))
    if n_rows > MOST_MARKERS:
        sentences.append(say("Stronger colour means more rows."))
    draw = _drawing(subject, "scores", groups=_groups(subject))
    return Picture(
        say.paragraph(sentences), draw, (4.2 if analysis.k > 1 else 3.4, _overview_height(subject))
    )


def variables(subject: Subject, *, rotated: bool = False) -> Picture:
    analysis, say, count = subject.analysis, subject.say, len(subject.analysis.columns)
    if subject.is_curve:
        caption = say("The loadings of the first components, along the variables.")
        return Picture(caption, _drawing(subject, "loadings", rotated=rotated), (4.0, 3.6))
    draw = _drawing(subject, "circle", rotated=rotated)
    if analysis.k == 1:
        caption = say("The variables that correlate most with the component.")
        return Picture(caption, draw, (3.0, _overview_height(subject)))
    sentences = [
        say(
            "The variables' correlations with the components. Long arrows are shown well, and "
            "those that point the same way rise together."
        ),
        say("Only the longest are drawn as arrows.") if count > MOST_ARROWS else "",
        say("Supplementary variables are red.") if analysis.supplementary else "",
    ]
    return Picture(say.paragraph(sentences), draw, (4.0, 3.6))


def biplot(subject: Subject) -> Picture:
    caption = subject.say(
        "Biplot: a row that lies far along an arrow tends to be high in that variable."
    )
    return Picture(caption, _drawing(subject, "biplot", groups=_groups(subject)), (8.0, 5.0))


def contributions(subject: Subject, component: int) -> Picture:
    name = subject.analysis.model.names[component - 1]
    caption = subject.say("The variables that contribute most to {name}.", name=name)
    size = 3.2, _listing(min(len(subject.analysis.columns), MOST_BARS))
    return Picture(caption, _drawing(subject, "contributions", component=component), size)


def _drawing(subject: Subject, plot: str, **options: Any) -> Any:
    method = partial(getattr(subject.analysis.plot, plot), lang=subject.say.lang, **options)
    return lambda ax: method(ax=ax)


def _groups(subject: Subject) -> str | None:
    return None if subject.groups is None else str(subject.groups)


def _has_ellipses(subject: Subject) -> bool:
    if subject.groups is None:
        return False
    cells = subject.analysis.origin.others[subject.groups]
    return len(set(map(str, cells[:10_000].tolist()))) <= MOST_ELLIPSES


def _overview_height(subject: Subject) -> float:
    """With one component, the rows are listed by name where they are few enough."""
    analysis, n_rows = subject.analysis, len(subject.labels)
    if analysis.k == 1 and analysis.labels is not None and n_rows <= MOST_NAMED:
        return max(_listing(n_rows), _listing(min(len(analysis.columns), MOST_BARS)))
    return 3.6


def _listing(count: int) -> float:
    """The height of a plot with a line for each of so many names."""
    return max(LINE * count, 1.0)
