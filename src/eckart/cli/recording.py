"""The command line as it was typed, for a report to show."""

import os
import shlex
import subprocess
from pathlib import Path

import click


class Recorded(click.Command):
    """A command that remembers its arguments as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["eckart.arguments"] = list(args)
        return super().parse_args(ctx, args)


def command_line(*paths: str | None) -> str:
    """The running command, but without those folders of these paths that lie outside this one."""
    context = click.get_current_context()
    arguments = context.meta["eckart.arguments"]
    for path in sorted(filter(None, paths), key=len, reverse=True):
        if Path(path).anchor or ".." in Path(path).parts or path.startswith("~"):
            arguments = [argument.replace(path, Path(path).name) for argument in arguments]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["eckart", str(context.command.name), *arguments])
