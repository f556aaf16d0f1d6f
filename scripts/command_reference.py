"""Write docs/commands.md from the commands' own help: `python -m scripts.command_reference`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from prognofuse.cli.main import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
OPENING = """\
# Commands

Every command takes `--help`. Exit status: 0 when done, 2 for bad input, 1 for anything else.
An option is described where it first appears.
"""


def commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def render() -> str:
    parts, described = [OPENING], set()
    found = list(commands(get_command(app), "prognofuse"))
    # `run` has most of the shared options, so it describes them.
    for name, command in sorted(found, key=lambda pair: pair[0] != "prognofuse run"):
        given = [p for p in command.params if p.param_type_name == "argument"]
        arguments = [p.metavar + "..." * (p.nargs < 0) for p in given]
        parts += [f"## `{' '.join([name, *arguments])}`\n", " ".join(command.help.split()) + "\n"]
        rows, repeated = [], []
        for option in (p for p in command.params if p.param_type_name == "option"):
            flag = option.opts[0]
            if (flag, option.help) in described:
                repeated.append(f"`{flag}`")
                continue
            described.add((flag, option.help))
            usage = flag if option.is_flag else f"{flag} {option.metavar or 'VALUE'}"
            shown = option.show_default and option.default and not option.is_flag
            text = option.help + f" Default: {option.default}." * bool(shown)
            rows.append("| `{}` | {} |\n".format(*(escaped(cell) for cell in (usage, text))))
        if rows:
            parts.append("| Option | Meaning |\n| --- | --- |\n" + "".join(rows))
        if repeated:
            parts.append(f"Also {', '.join(repeated)}.\n")
    return "\n".join(parts)


def escaped(text: str) -> str:
    return text.replace("|", "\\|").replace("*", "\\*")


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
