"""Write docs/commands.md from the commands' own help: `python -m scripts.command_reference`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from prognofuse.cli.application import app
from prognofuse.cli.help import about, arguments, help_rows
from prognofuse.messages import Language

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
OPENING = """\
# Commands

Every command takes `--help`, and `--language en|zh` for its messages and its report. Without it,
messages follow the system's language and reports are in English.

Exit status: 0 when done, 2 for bad input, 1 for anything else.
An option is described where it first appears.
"""


def commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def render() -> str:
    parts, described, say = [OPENING], set(), Language("en")
    found = list(commands(get_command(app), "prognofuse"))
    # `run` has most of the shared options, so it describes them.
    for name, command in sorted(found, key=lambda pair: pair[0] != "prognofuse run"):
        usage = " ".join([name, *arguments(command)])
        parts += [f"## `{usage}`\n", " ".join(about(say, command).split()) + "\n"]
        rows, repeated = [], []
        for _, usage, text in (row for row in help_rows(say, command) if row.panel != "arguments"):
            flag = usage.split()[0]
            if (flag, text) in described:
                repeated.append(f"`{flag}`")
                continue
            described.add((flag, text))
            rows.append(f"| `{escaped(usage)}` | {escaped(text)} |\n")
        if rows:
            parts.append("| Option | Meaning |\n| --- | --- |\n" + "".join(rows))
        if repeated:
            parts.append(f"Also {', '.join(repeated)}.\n")
    return "\n".join(parts)


def escaped(text: str) -> str:
    return text.replace("|", "\\|").replace("*", "\\*")


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
