"""How the library's messages name arguments and rows to a user of the command."""

import re
from typing import Any

import click

from eckart.messages import FrontEnd, quoted

# The arguments whose option has another name.
OPTIONS = {"k": "-k", "n_rows": "--rows", "steps": "--step"}


class CommandLine(FrontEnd):
    is_command = True

    def __init__(self, ctx: click.Context) -> None:
        self.ctx = ctx

    def argument(self, name: str, value: Any = ...) -> str:
        if not self.offers(name):
            return super().argument(name, value)
        if value is False:
            return f"--no-{name.replace('_', '-')}"
        return (
            _option(name) if value is ... or value is True else f"{_option(name)} {_typed(value)}"
        )

    def offers(self, name: str) -> bool:
        group, running = self.ctx.command, self.ctx.invoked_subcommand
        if not (isinstance(group, click.Group) and running):
            return False
        command = group.get_command(self.ctx, running)
        return command is not None and any(_option(name) in p.opts for p in command.params)

    def row(self, index: int) -> str:
        return f"in data row {index + 1}"


def _typed(value: Any) -> str:
    """In quotes, if a shell would split it or act on it."""
    text = str(value)
    return (
        quoted(text) if re.search(r"[\s<>#!?*&|;$()'\"]", text) or not text.isprintable() else text
    )


def _option(name: str) -> str:
    return OPTIONS.get(name, f"--{name.replace('_', '-')}")
