"""`--help` and the parser's refusals, worded from the catalogue."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from typer.core import TyperCommand, TyperGroup

from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Language, Message, message
from prognofuse.messages.catalogue import find_entry
from prognofuse.messages.validation import suggest_choice


class HelpRow(NamedTuple):
    """A command, argument or option, under a key of `help.panel`."""

    panel: str
    usage: str
    text: str


def about(say: Language, command: Any) -> str:
    """What a command does. The first line can stand alone."""
    return say(f"help.{command.name}.about")


def arguments(command: Any) -> list[str]:
    """What follows a command's name, apart from options."""
    given = (each for each in command.params if each.param_type_name == "argument")
    return [each.metavar + ("..." if each.nargs < 0 else "") for each in given]


def help_rows(say: Language, command: Any) -> Iterator[HelpRow]:
    """A command's subcommands, arguments and options."""
    for name, each in getattr(command, "commands", {}).items():
        yield HelpRow("commands", name, about(say, each).partition("\n")[0])
    for each in command.params:
        text = say.render(_purpose(command, each))
        if each.param_type_name == "argument":
            yield HelpRow("arguments", each.metavar, text)
            continue
        if each.default and not each.is_flag:
            text = say.sentences(text, say("help.default", value=str(each.default)))
        usage = f"{each.opts[0]} {each.metavar or ''}".strip()
        yield HelpRow(each.rich_help_panel or "options", usage, text)


def explain_usage(error: Any) -> Message:
    """Why the parser refused a command line. Its classes of error are not public."""
    parameter, context = getattr(error, "param", None), getattr(error, "ctx", None)
    command = context.command_path if context else "prognofuse"
    see_help = message("usage.see_help", command=command)
    if parameter is not None:
        name = parameter.metavar if parameter.param_type_name == "argument" else parameter.opts[0]
        purpose = _purpose(error.ctx.command, parameter)
        if not error.message:
            return message("usage.missing", name=name, purpose=purpose)
        return message("usage.bad_value", name=name, purpose=purpose, detail=error.message)
    if hasattr(error, "possibilities"):
        near = error.possibilities and message("invalid.did_you_mean", names=error.possibilities)
        return message("usage.no_option", name=error.option_name, hint=near or see_help)
    if hasattr(error, "option_name"):
        return message("usage.option_misused", name=error.option_name, detail=error.message)
    return message("usage.other", detail=error.message, hint=see_help)


def _purpose(command: Any, parameter: Any) -> Message:
    own = f"help.{command.name}.{parameter.name}"
    return message(own if find_entry(own) else f"help.option.{parameter.name}")


def _print_help(command: Any, ctx: Any, formatter: Any) -> None:
    from rich.console import Console
    from rich.table import Table

    say, console = terminal.say, Console(markup=False, emoji=False, highlight=False)
    tail = ["COMMAND"] if hasattr(command, "commands") else arguments(command)
    console.print(say("help.usage", command=" ".join([ctx.command_path, *tail])), style="bold")
    console.print(f"\n{about(say, command)}")
    rows = sorted(help_rows(say, command), key=lambda row: row.panel != "arguments")
    rows += [
        HelpRow("options", "--language en|zh", say("help.option.language")),
        HelpRow("options", "--help, -h", say("help.option.help")),
    ]
    width = max(len(row.usage) for row in rows)
    for panel in dict.fromkeys(row.panel for row in rows):
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        table.add_column(style="cyan", width=width)
        table.add_column(overflow="fold")
        for row in (row for row in rows if row.panel == panel):
            table.add_row(row.usage, row.text)
        console.print(f"\n{say(f'help.panel.{panel}')}", style="bold")
        console.print(table)


class Command(TyperCommand):
    format_help = _print_help


class Group(TyperGroup):
    format_help = _print_help

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) not in self.commands:
            raise InputError(
                "usage.no_command", name=name, hint=suggest_choice(name, self.commands)
            )
        return super().resolve_command(ctx, args)
