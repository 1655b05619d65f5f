from pathlib import Path

import pytest

from eckart.files.stored import Stored
from eckart.present.explore import controls
from eckart.present.explore.dataset import File
from eckart.present.explore.explorer import Explorer

WINE = Path(__file__).parents[3] / "examples" / "wine.csv"


class User(Explorer):
    """An explorer that is worked by its controls' names and values."""

    def use(self, name, value=None):
        self.do(self.act, name, value)

    def choose(self, **choices):
        for name, value in choices.items():
            data, settings = self.history.now
            menus = controls.fit_menus(settings, data, self.say) + controls.look_menus(self.shown)
            (menu,) = (menu for menu in menus if menu.name == name)
            self.use(name, menu._replace(value=value).position)

    def leave(self, text):
        self.use("search", text)
        self.use("leave-out")


@pytest.fixture
def wine_path():
    return WINE


@pytest.fixture
def opened():
    def open_file(path=WINE):
        user = User()
        user.do(user.open, File(Stored(path)))
        return user

    return open_file
