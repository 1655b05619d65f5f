"""How the library's messages name arguments and rows to a user of the command."""

from typing import Any

import click

from eckart.messages import FrontEnd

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
        return _option(name) if value is ... or value is True else f"{_option(name)} {value}"

    def offers(self, name: str) -> bool:
        group, running = self.ctx.command, self.ctx.invoked_subcommand
        if not (isinstance(group, click.Group) and running):
            return False
        command = group.get_command(self.ctx, running)
        return command is not None and any(_option(name) in p.opts for p in command.params)

    def row(self, index: int) -> str:
        return f"in data row {index + 1}"


def _option(name: str) -> str:
    return OPTIONS.get(name, f"--{name.replace('_', '-')}")
