"""What each of the user's actions does to the state."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.messages import FRONT_END
from eckart.names import Names
from eckart.present.explore import controls
from eckart.present.explore.dataset import Dataset, File, default_look
from eckart.present.explore.fit import fit
from eckart.present.explore.plots.outliers import outliers_record
from eckart.present.explore.problems import PageFrontEnd, Problem
from eckart.present.explore.shown import Shown
from eckart.present.explore.state import History, Look, Settings
from eckart.present.language import Wording
from eckart.present.views.groups import Grouping


class Choice(NamedTuple):
    """One step of the history."""

    data: Dataset
    settings: Settings


class Explorer:
    """The page's state. One thread at a time calls `do`.

    A choice that cannot be fitted is still made, so that the next one can mend it. Until then the
    last good fit stays in view.

    Attributes:
        history: None until a table has been read.
        shown: the last good fit of the present table.
        unread: a file that could not be read yet. It takes no step in the history.
        progress: is told when long work starts.
    """

    def __init__(self, lang: str = "en") -> None:
        self.lang, self.query = lang, ""
        self.history: History[Choice] | None = None
        self.shown: Shown | None = None
        self.unread: File | None = None
        self.problem: Problem | None = None
        self._look = Look()
        self.progress: Callable[[str], None] = lambda text: None

    @property
    def say(self) -> Wording:
        return Wording(self.lang)

    @property
    def file(self) -> File | None:
        """The one that the table options apply to."""
        return self.unread or (self.history.now.data.file if self.history else None)

    @property
    def is_stale(self) -> bool:
        """Whether the fit in view is not that of the present choices."""
        return (
            bool(self.history and self.shown)
            and self._now.settings is not self._shown.fitted.settings
        )

    def do(self, action: Callable[..., Any], *given: Any) -> Any:
        """Call one of the actions. If it fails, the result is None and `problem` says why."""
        token = FRONT_END.set(PageFrontEnd(self.say))
        try:
            return action(*given)
        except Exception as error:
            self.problem = Problem.of(error)
            return None
        finally:
            FRONT_END.reset(token)

    def act(self, name: str, value: Any = None) -> None:
        """Obey the control of this name."""
        say, menus = self.say, {}
        if self.history is not None:
            menus = {m.name: m for m in controls.fit_menus(self._now.settings, self._now.data, say)}
        looks = {} if self.shown is None else {m.name: m for m in controls.look_menus(self.shown)}
        if name in menus or name == "steps":
            value = menus[name].options[int(value)][0] if name in menus else value
            self.change(controls.changed_settings(self._now.settings, name, value))
        elif name in looks:
            look = controls.changed_look(self._shown, name, looks[name].options[int(value)][0])
            self.shown = replace(self._shown, look=look)
        elif name.startswith("read-") and (file := self.file):
            name = name.removeprefix("read-")
            for menu in controls.reading_menus(file.options, say):
                value = menu.options[int(value)][0] if menu.name == name else value
            self.open(file._replace(options=controls.changed_reading(file.options, name, value)))
        elif name in ACTIONS:
            ACTIONS[name](self, value)

    # The table.

    def open(self, file: File) -> None:
        """Read a file. The same file, read in another way, keeps the choices that still apply."""
        self.unread = file
        self.progress(self.say("Reading the file…"))
        data, before = file.read(), self.history and self._now
        if before and before.data.file and before.data.file.stored is file.stored:
            old = before.settings
            rows = old.rows_out if before.data.n_rows == data.n_rows else ()
            variables = tuple(name for name in old.variables_out if name in data.rows.names)
            self.begin(data, replace(old, rows_out=rows, variables_out=variables))
        else:
            self.begin(data, *file.start(data))

    def begin(self, data: Dataset, settings: Settings, look: Look | None = None) -> None:
        choice = Choice(data, settings)
        self._go(self.history.then(choice) if self.history else History(choice), look)

    def answer(self, position: Any) -> None:
        if self.unread and self.problem and self.problem.question:
            options = self.problem.answered(self.unread.options, int(position))
            self.open(self.unread._replace(options=options))

    def dismiss(self, _: Any = None) -> None:
        self.unread, self.problem = None, None

    # The fit.

    def change(self, settings: Settings) -> None:
        self.begin(self._now.data, settings)

    def keep(self, k: int) -> None:
        self.change(replace(self._now.settings, k=k))

    def leave_out(self, _: Any = None) -> None:
        """Leave out the selected rows and variables."""
        shown, names = self._shown, self._now.data.rows.names
        if variables := [name for name in shown.variables if name not in names]:
            raise ValueError(
                f"{variables[0]!r} is no column of the table, so it cannot be left out"
            )
        if len(shown.rows) or shown.variables:
            self.select(np.empty(0, int))
            self.change(self._now.settings.without(shown.rows, shown.variables))

    def bring_back(self, what: str) -> None:
        """`what` is "rows", "variables", or "selected"."""
        settings = self._now.settings
        rows, variables = settings.rows_out, settings.variables_out
        if what == "selected":
            rows = tuple(np.setdiff1d(rows, self._shown.rows).astype(int).tolist())
            variables = tuple(name for name in variables if name not in self._shown.variables)
        rows, variables = () if what == "rows" else rows, () if what == "variables" else variables
        self.change(replace(settings, rows_out=rows, variables_out=variables))

    def toggle_variable(self, position: Any) -> None:
        settings, name = self._now.settings, self._now.data.rows.names[int(position)]
        others = tuple(other for other in settings.variables_out if other != name)
        out = others if name in settings.variables_out else (*others, name)
        self.change(replace(settings, variables_out=out))

    def undo(self, _: Any = None) -> None:
        if self.history and self.history.past:
            self._go(self.history.undone())

    def redo(self, _: Any = None) -> None:
        if self.history and self.history.future:
            self._go(self.history.redone())

    def _go(self, history: History[Choice], look: Look | None = None) -> None:
        before, (data, settings) = self.shown, history.now
        self.history, self.unread, self.problem = history, None, None
        if before is not None and before.fitted.data is not data:
            self.shown, self.query, self._look = None, "", before.look
        # The look waits here while a table has no fit.
        self._look = look or self._look
        if not {self._look.colour, self._look.shape} <= {None, *data.columns}:
            self._look = default_look(data)
        self.progress(self.say("Fitting…"))
        fitted = fit(data, settings).following(before.fitted if before else None)
        self.shown = replace(self.shown or Shown(fitted, self._look, self.lang), fitted=fitted)

    # The selection.

    def select(self, rows: Array, variables: Names = ()) -> None:
        self.shown, self.query = replace(self._shown, rows=rows, variables=variables), ""

    def pick(self, subject: str, points: Array, is_added: bool = False) -> None:
        """Select these points of a scene, in place of the selection or in addition to it."""
        shown = self._shown
        rows, variables = (shown.rows, shown.variables) if is_added else (np.empty(0, int), ())
        if subject == "rows":
            self.select(np.union1d(rows, points).astype(int), variables)
        elif subject == "variables":
            names = (shown.fitted.variables[j] for j in points)
            self.select(rows, tuple(dict.fromkeys((*variables, *names))))
        elif len(points):
            self.keep(int(points.max()) + 1)

    def search(self, text: Any) -> None:
        self.select(*self._shown.fitted.data.search(str(text)))
        self.query = str(text)

    def select_named(self, what: str) -> None:
        """`what` is "outliers", "left-out", "nothing", "row:3", or a group such as "colour:0"."""
        shown, (kind, _, number) = self._shown, what.partition(":")
        data, mask = shown.fitted.data, np.zeros(0, bool)
        if kind == "outliers" and (view := outliers_record(shown)):
            mask = view.flagged
        elif kind == "left-out":
            mask = shown.fitted.is_left_out
        elif kind == "row":
            mask = np.arange(data.n_rows) == int(number)
        elif kind in ("colour", "shape"):
            marks = data.colours if kind == "colour" else data.shapes
            if isinstance(groups := marks(getattr(shown.look, kind), self.lang), Grouping):
                mask = groups.codes == int(number)
        self.select(np.flatnonzero(mask))

    def speak(self, lang: str) -> None:
        self.lang = Wording(lang).lang
        self.shown = self.shown and replace(self.shown, lang=lang)

    @property
    def _now(self) -> Choice:
        if self.history is None:
            raise ValueError("open a table first")
        return self.history.now

    @property
    def _shown(self) -> Shown:
        if self.shown is None:
            raise ValueError("there is no fit yet")
        return self.shown


ACTIONS: dict[str, Callable[[Explorer, Any], None]] = {
    "answer": Explorer.answer,
    "dismiss": Explorer.dismiss,
    "leave-out": Explorer.leave_out,
    "bring-back": Explorer.bring_back,
    "variable": Explorer.toggle_variable,
    "undo": Explorer.undo,
    "redo": Explorer.redo,
    "search": Explorer.search,
    "select": Explorer.select_named,
    "lang": Explorer.speak,
}
