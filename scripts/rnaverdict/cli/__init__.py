"""The `rnaverdict` command. Its modules import heavy libraries only when their command runs."""

import gc
import os
import sys
from collections import Counter
from collections.abc import Sequence
from importlib import import_module

import click

from rnaverdict import __version__
from rnaverdict.schema.errors import USER_ERRORS, format_error


class LazyGroup(click.Group):
    """A group whose commands are the `command` of the modules named in `modules`."""

    def __init__(self, name: str, summary: str, modules: dict[str, str]) -> None:
        super().__init__(
            name, help=summary, context_settings={"help_option_names": ["-h", "--help"]}
        )
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the command names without importing their modules."""
        return list(self.modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return the command `cmd_name`, or None if it is unknown."""
        if cmd_name not in self.modules:
            return None
        return import_module(f"rnaverdict.cli.{self.modules[cmd_name]}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Resolve the command in `args`, and reject a repeated single-path option."""
        name, command, remaining_args = super().resolve_command(ctx, args)
        if command is not None:
            _reject_repeated_paths(command, remaining_args)
        return name, command, remaining_args


def _reject_repeated_paths(command: click.Command, arguments: list[str]) -> None:
    """Raise if a single-path option is repeated: click would silently keep only the last."""
    parser = command.make_parser(click.Context(command, resilient_parsing=True))
    _, _, parsed_options = parser.parse_args(list(arguments))
    for option, count in Counter(parsed_options).items():
        is_path = isinstance(option.type, click.Path) or option.metavar == "PATH"
        if count > 1 and is_path and not option.multiple:
            raise click.UsageError(f"{option.opts[0]} is given {count} times, but takes one path.")


cli = click.version_option(__version__)(
    LazyGroup(
        "rnaverdict",
        "From RNA-seq FASTQ files to a verdict for each sample, with the reason.",
        {name: name for name in ("init", "run", "demo", "judge", "train", "cells", "simulate")},
    )
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Return 0, 1 for invalid data or a failed step, or 2 for a usage error."""
    # At the default threshold, garbage collection takes a third of the time to read a large table.
    gc.set_threshold(1_000_000)
    # On load, OpenBLAS starts a thread for each core, and the idle threads busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return cli.main(argv, prog_name="rnaverdict", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except USER_ERRORS as error:
        print(format_error(error), file=sys.stderr)
        return 1
    except click.Abort:
        print("Stopped.", file=sys.stderr)
        return 1
