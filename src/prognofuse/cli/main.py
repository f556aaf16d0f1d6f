"""Entry point: gathers the commands and turns errors into exit statuses."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from prognofuse import cli
from prognofuse.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def root() -> None:
    """Turn tables of patients into a validated outcome model and a report."""


for found in iter_modules(cli.__path__):
    if found.name != "main":
        module = import_module(f"prognofuse.cli.{found.name}")
        if hasattr(module, "register"):
            module.register(app)


def main() -> None:
    """Run the command line. Exit status: 0 done, 2 bad input, 1 anything else."""
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
