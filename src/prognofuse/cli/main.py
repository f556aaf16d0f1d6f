"""Entry point: gathers the commands and turns errors into exit statuses."""

import errno
import io
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from prognofuse import __version__
from prognofuse.cli import commands
from prognofuse.errors import InputError

# Commands are listed in the order in which a study uses them; any others follow.
ORDER = ["demo", "check", "run", "report", "audit", "predict", "evaluate", "serve"]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def show_version(asked: bool) -> None:
    if asked:
        print(f"prognofuse {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn tables of patients into a validated outcome model and a report."""


def register_commands() -> None:
    """Let each module of this package that has a `register` function add its commands."""
    names = [found.name for found in iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: ORDER.index(name) if name in ORDER else len(ORDER)):
        module = import_module(f"prognofuse.cli.commands.{name}")
        if hasattr(module, "register"):
            module.register(app)


register_commands()


def main() -> None:
    """Run the command line. Exit status: 0 done, 2 bad input, 1 anything else."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that cannot show a column's name must not end a run.
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except SystemExit as stop:
        sys.exit(1 if stop.code == 130 else stop.code)  # Typer's own status for Ctrl-C.
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        sys.exit("Memory ran out.\nClose other programs or lower --jobs, then run this again.")
    except OSError as error:
        sys.exit(explain(error))


def explain(error: OSError) -> str:
    """What the system refused, and what to do about it."""
    path = error.filename2 or error.filename
    problem = f'Cannot use "{path}": {error.strerror}.' if path else str(error.strerror or error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        problem, cure = "The disk is full.", "Free some space, then run the same command again."
    elif isinstance(error, PermissionError):
        cure = "If it is open in Excel or Word, close it. Then run the same command again."
    else:
        cure = "Once that is put right, run the same command again."
    return f"{problem}\n{cure}"
