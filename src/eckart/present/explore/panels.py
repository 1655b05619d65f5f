"""From the state to all that a browser is sent: scenes for the plots, and HTML for the rest."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from eckart.present.explore import controls, recipe, selection
from eckart.present.explore.downloads import FIGURE_FORMATS
from eckart.present.explore.explorer import Explorer
from eckart.present.explore.plots import marks
from eckart.present.explore.plots.loadings import curves_scene, loadings_scene
from eckart.present.explore.plots.outliers import outliers_record, outliers_scene
from eckart.present.explore.plots.scene import MOST_DRAWN, Scene
from eckart.present.explore.plots.scores import scores_scene
from eckart.present.explore.plots.scree import scree_scene
from eckart.present.explore.sentences import sentences
from eckart.present.explore.shown import Shown
from eckart.present.language import shortened
from eckart.present.views.groups import Grouping

PLOTS = ("scores", "loadings", "scree", "outliers", "profile")
MOST_UPLOAD_BYTES = 500_000_000
MOST_LISTED_ROWS, MOST_LISTED_VARIABLES = 10, 500

# Selecting rows redraws the page, but changes no finding.
_sentences = lru_cache(maxsize=1)(sentences)


class Screen(NamedTuple):
    """The `scenes` by the names of their plots, and the `panels` by the ids of their elements."""

    shown: Shown | None
    scenes: dict[str, Scene]
    panels: dict[str, str]


@cache
def environment() -> Environment:
    """Whatever a template is given is escaped, so users' text stays text."""
    found = Environment(
        loader=PackageLoader("eckart.present", "templates/explore"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters["short"] = shortened
    return found


def screen_of(explorer: Explorer) -> Screen:
    shown, file, say = explorer.shown, explorer.file, explorer.say
    values: dict[str, Any] = {"say": say, "explorer": explorer, "shown": shown, "file": file}
    values |= {"controls": controls, "most_bytes": MOST_UPLOAD_BYTES}
    values |= {"most_variables": MOST_LISTED_VARIABLES}
    scenes: dict[str, Scene] = {}
    if shown is not None:
        outliers, profiles = outliers_record(shown), selection.profiles(shown)
        scenes = {
            "scores": scores_scene(shown),
            "loadings": loadings_scene(shown),
            "scree": scree_scene(shown),
        }
        if outliers is not None:
            scenes["outliers"] = outliers_scene(shown, outliers)
        if shown.is_curve and profiles:
            last = profiles[-1]
            scenes["profile"] = curves_scene(
                shown, last.values[:, None], [last.measure], last.title
            )
        listed = shown.rows[:MOST_LISTED_ROWS].tolist()
        values |= {
            "findings": _sentences(shown.fitted, shown.lang),
            "legends": _legends(shown),
            "n_outliers": 0 if outliers is None else int(outliers.flagged.sum()),
            "is_thinned": shown.fitted.data.n_rows > MOST_DRAWN,
            "profiles": profiles,
            "row_names": {row: selection.row_name(shown, row) for row in listed},
            "tip": selection.tip(shown, "rows", listed[0]) if len(listed) == 1 else None,
            "group_sentence": selection.group_sentence(shown),
            "command": recipe.command(shown),
            "python": recipe.python(shown.fitted),
            "rows_file": recipe.needs_rows_file(shown.fitted.settings) and recipe.ROWS_FILE,
        }
    values |= {"scenes": scenes, "figure_formats": FIGURE_FORMATS}
    template = environment().get_template("panels.html")
    context = template.new_context(values)
    panels = {name: "".join(block(context)).strip() for name, block in template.blocks.items()}
    return Screen(shown, scenes, panels)


def tip_html(shown: Shown, subject: str, at: int) -> str:
    parts: Any = environment().get_template("parts.html").module
    return str(parts.tip(selection.tip(shown, subject, at)))


def _legends(shown: Shown) -> list[dict[str, Any]]:
    """Each has the `entries` of its groups, or the `ends` of a colour `scale`."""
    data, look, found = shown.fitted.data, shown.look, list[dict[str, Any]]()
    colours, shapes = data.colours(look.colour, shown.lang), data.shapes(look.shape, shown.lang)
    if isinstance(colours, Grouping):
        found.append(
            {"kind": "colour", "title": look.colour, "entries": marks.colour_keys(colours)}
        )
    elif colours is not None:
        ends = list(map(selection.cell_text, marks.scale_ends(colours)))
        found.append({"kind": "scale", "title": look.colour, "ends": ends, "scale": marks.SCALE})
    if shapes is not None:
        found.append({"kind": "shape", "title": look.shape, "entries": marks.shape_keys(shapes)})
    return found
