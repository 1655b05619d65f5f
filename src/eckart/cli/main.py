"""The command `eckart`. Each subcommand is the `command` of a module, imported only when run.

Subcommands build on `options` (the table options and -k), `paths` (inputs and outputs),
`printing` and `failures`. They raise ValueError or OSError, and never catch them to print.
"""

import gc
import importlib
import os
from typing import Any

import click

from eckart.cli.failures import ending_cleanly

# Each command's line in the help is here, so that the help imports none of their modules.
COMMANDS = {
    "fit": "Find the principal components of a table.",
    "transform": "Apply a saved model to a table.",
    "export": "Write a saved model as an ONNX file.",
    "explain": "Work through a PCA step by step.",
    "report": "Write a full analysis of a table as one page.",
    "explore": "Explore a table in the browser.",
    "rank": "Rank rows by a composite score.",
    "monitor": "Check new rows against normal ones.",
    "regress": "Predict a column from the components of the others.",
    "classify": "Say which known classes new rows belong to, if any.",
    "faces": "Identify faces from a gallery.",
    "compress": "Pack similar images into one file.",
    "decompress": "Unpack images that were compressed.",
    "eof": "Find the leading patterns of a gridded field.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"eckart.cli.commands.{cmd_name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a whole process. Imports make objects that last, and searching those for garbage
        as they come, and again at exit, would take a fifth of a short run."""
        gc.set_threshold(200_000)
        # OpenBLAS's idle threads would spin through most of a short run, on cores that it needs.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
        try:
            return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with ending_cleanly(ctx):  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with ending_cleanly(ctx):
            return super().invoke(ctx)


@click.group("eckart", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="eckart", message="eckart %(version)s")
def main() -> None:
    """Fast, self-checking principal component analysis.

    Run `eckart COMMAND --help` for a command's options.
    """
