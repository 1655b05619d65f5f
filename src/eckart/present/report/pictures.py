"""The report's plots, each with a caption that says how to read it."""

from functools import partial

from eckart.present.page import Picture
from eckart.present.plots.points import MOST_MARKERS
from eckart.present.plots.rows import draw_scores
from eckart.present.plots.variables import draw_circle, draw_contributions, draw_loadings
from eckart.present.plots.variance import draw_scree
from eckart.present.report.subject import Subject
from eckart.present.views.bars import BarsView

# Inches for each name of a list.
LINE = 0.17


def scree(subject: Subject) -> Picture:
    say = subject.say
    view = subject.views.scree(intervals=subject.intervals is not None, lang=say.lang)
    sentences = [say("Scree plot: each component's share of the variance, and the running total.")]
    if view.intervals is not None:
        sentences.append(say("Lines are 95% bootstrap intervals."))
    return Picture(say.paragraph(sentences), partial(draw_scree, view), (5.2, 3.0))


def overview(subject: Subject) -> list[Picture]:
    """The rows and the variables, side by side."""
    pictures = [variables(subject)]
    return pictures if subject.analysis.scores is None else [scores(subject), *pictures]


def scores(subject: Subject) -> Picture:
    say = subject.say
    view = subject.views.scores(groups=subject.groups, lang=say.lang)
    sentences = [say("The rows. Those that lie close together are alike.")]
    if view.ellipses:
        sentences.append(say("An ellipse would hold 95% of its group, if that were normal."))
    if len(view.ringed):
        sentences.append(say("Supplementary rows are ringed."))
    if len(view.points) > MOST_MARKERS:
        sentences.append(say("Stronger colour means more rows."))
    size = (3.4, _listing(len(view.points))) if view.layout == "list" else (4.2, 3.6)
    return Picture(say.paragraph(sentences), partial(draw_scores, view), size)


def variables(subject: Subject, *, rotated: bool = False) -> Picture:
    components, say = subject.views.components(rotated), subject.say
    if subject.is_curve:
        caption = say("The loadings of the first components, along the variables.")
        lines = components.loadings_view(lang=say.lang)
        return Picture(caption, partial(draw_loadings, lines), (4.0, 3.6))
    view = components.circle_view(lang=say.lang)
    if isinstance(view, BarsView):
        caption = say("The variables that correlate most with the component.")
        return Picture(caption, partial(draw_circle, view), (3.0, _listing(len(view.names))))
    sentences = [
        say(
            "The variables' correlations with the components. Long arrows are shown well, and "
            "those that point the same way rise together."
        ),
        "" if view.dots is None else say("Only the longest are drawn as arrows."),
        say("Supplementary variables are red.") if view.supplementary else "",
    ]
    return Picture(say.paragraph(sentences), partial(draw_circle, view), (4.0, 3.6))


def biplot(subject: Subject) -> Picture:
    say = subject.say
    caption = say("Biplot: a row that lies far along an arrow tends to be high in that variable.")
    view = subject.views.biplot(groups=subject.groups, lang=say.lang)
    return Picture(caption, partial(draw_scores, view), (8.0, 5.0))


def contributions(subject: Subject, component: int) -> Picture:
    say, name = subject.say, subject.analysis.names[component - 1]
    view = subject.views.contributions(component, lang=say.lang)
    caption = say("The variables that contribute most to {name}.", name=name)
    return Picture(caption, partial(draw_contributions, view), (3.2, _listing(len(view.names))))


def _listing(count: int) -> float:
    """The height of a plot with a line for each of so many names."""
    return max(LINE * count, 1.0)
