"""A fit as the user is looking at it. Every plot and panel is made from this alone."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eckart.arrays import Array
from eckart.names import Names
from eckart.present.explore.fit import Fitted
from eckart.present.explore.state import Look
from eckart.present.language import Wording
from eckart.present.views.components import axis_titles


@dataclass(frozen=True, eq=False)
class Shown:
    """`rows` are the positions of the selected rows, and `variables` the selected names."""

    fitted: Fitted
    look: Look = field(default_factory=Look)
    lang: str = "en"
    rows: Array = field(default_factory=lambda: np.empty(0, int))
    variables: Names = ()

    @property
    def say(self) -> Wording:
        return Wording(self.lang)

    @cached_property
    def axes(self) -> list[int]:
        """The indices of the one or two components that are drawn: those chosen, if they exist."""
        count = len(self.fitted.components.names)
        wanted = [number - 1 for number in (*self.look.axes, 1, 2) if number <= count]
        return list(dict.fromkeys(wanted))[:2]

    @property
    def numbers(self) -> list[int]:
        """The same, counted from 1."""
        return [j + 1 for j in self.axes]

    @property
    def is_reversed(self) -> list[bool]:
        return [bool(self.fitted.directions[j] < 0) for j in self.axes]

    @property
    def titles(self) -> list[str]:
        components = self.fitted.components
        titles = axis_titles(self.axes, components.explained, components.names)
        return [
            self.say("{title}, axis reversed", title=title) if is_reversed else title
            for title, is_reversed in zip(titles, self.is_reversed, strict=True)
        ]

    @cached_property
    def is_curve(self) -> bool:
        return self.fitted.components.is_curve()
