"""`prognofuse check`: show how the files were understood, before anything is fitted."""

import json
from collections import defaultdict
from typing import Annotated, Any

from rich import box
from rich.console import Console
from rich.table import Table

from prognofuse.cli.options import Files, option, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.settings import Settings, options

LISTED_COLUMNS = 30  # In each view, unless --all is given.


@with_settings(options())
def check(
    files: Files,
    given: dict[str, Any],
    as_json: Annotated[bool, option("--json")] = False,
    every: Annotated[bool, option("--all")] = False,
) -> None:
    from prognofuse.cohort import check_cohort, load_cohort, require_sound
    from prognofuse.cohort.overview import FORMAT_VERSION, overview

    try:
        cohort = load_cohort(Settings.parse({"files": files, **given}, as_flags=True))
    except InputError as error:
        if as_json:
            _print_json({"format_version": FORMAT_VERSION, "sound": False, "error": str(error)})
        raise
    findings = check_cohort(cohort)
    summary = overview(cohort, findings)
    if as_json:
        _print_json(summary)
    else:
        _show(summary, None if every else LISTED_COLUMNS)
    require_sound(findings)


def _print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, indent=2))  # Escaped to ASCII, which any terminal or pipe carries.


def _show(summary: dict[str, Any], limit: int | None) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    tables = _table("Table", "Id column", ">Rows", ">Used")
    for each in summary["tables"]:
        counts = f"{each['n_rows']:,}", f"{each['n_matched']:,}"
        tables.add_row(each["source"], each["id_column"] or "(none)", *counts)
    console.print(tables)
    for view, columns in summary["views"].items():
        _show_view(console, view, columns, summary["flow"]["included"], limit)

    comments = [found for found in summary["findings"] if found["severity"] != "stop"]
    for title, lines in (
        ("Not predictors", _left_out_lines(summary["left_out"], limit)),
        ("Patients", _patient_lines(summary)),
        ("Outcome", _outcome_lines(summary["outcome"])),
        ("Findings", [f"{f['severity']} [{f['code']}] {f['message']}" for f in comments]),
    ):
        if lines:
            console.print(f"\n{title}", style="bold")
            for line in lines:
                console.print(f"  {line}", soft_wrap=True)
    if summary["sound"]:
        console.print("\nNothing stops this study.", style="bold green")
    else:
        console.print("\nThis study would be stopped:", style="bold red")


def _table(*headers: str) -> Table:
    """A header that begins with > is that of a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for header in headers:
        justify: Any = "right" if header.startswith(">") else "left"
        table.add_column(header.removeprefix(">"), justify=justify, overflow="fold")
    return table


def _show_view(
    console: Console, view: str, columns: list[dict[str, Any]], n_rows: int, limit: int | None
) -> None:
    categories = sum(column["kind"] == "category" for column in columns)
    empty = sum(column["n_missing"] for column in columns) / (n_rows * len(columns))
    console.print(f"\nView {view}", style="bold", end="")
    console.print(
        f"  numbers: {len(columns) - categories:,}, categories: {categories:,}, "
        f"empty cells: {empty:.1%}"
    )
    listed = columns
    if limit is not None and len(columns) > limit:  # Those most worth a look come first.
        listed = sorted(columns, key=lambda c: (c["kind"] == "number", -c["n_missing"]))[:5]
    table = _table("Column", "Type", ">Empty", "Values")
    for column in listed:
        if column["kind"] == "number":
            values = f"{column['min']:.6g} to {column['max']:.6g}"
        else:
            values = _some(
                [f"{level} ({n:,})" for level, n in column["counts"].items()], limit and 6
            )
        table.add_row(column["name"], column["kind"], f"{column['n_missing']:,}", values)
    console.print(table)
    if len(listed) < len(columns):
        console.print(f" ... and {len(columns) - len(listed):,} more; --all lists them.")


def _some(items: list[str], limit: int | None) -> str:
    more = len(items) - len(items[:limit])
    return ", ".join(items[:limit]) + f" and {more:,} more" * bool(more)


def _left_out_lines(left_out: list[dict[str, str]], limit: int | None) -> list[str]:

    names = defaultdict(list)
    for column in left_out:
        names[column["code"]].append(column["name"])
    return [
        f"{terminal.say(f'left_out.reason.{code}')}: {_some(names[code], limit and 8)}"
        for code in names
    ]


def _patient_lines(summary: dict[str, Any]) -> list[str]:

    flow = summary["flow"]
    counts = [(summary["n_groups"], "groups"), (summary["n_sites"], "sites")]
    return [
        f"{flow['read']:,} read",
        *(
            f"{each['count']:,} left out: {terminal.say('excluded.' + each['code'])}"
            for each in flow["exclusions"]
        ),
        f"{flow['included']:,} included" + "".join(f"; {what}: {n:,}" for n, what in counts if n),
    ]


def _outcome_lines(outcome: dict[str, Any]) -> list[str]:
    total = sum(outcome["counts"].values())
    lines = [f'"{label}": {n:,} ({n / total:.1%})' for label, n in outcome["counts"].items()]
    if outcome["event"] is None:
        return [f"{outcome['column']} has {len(lines)} classes.", *lines]
    event = f'The event is {outcome["column"]} = "{outcome["event"]}"'
    if "horizon" not in outcome:
        return [f"{event}.", *lines]
    return [
        f"{event} by {outcome['time']} = {outcome['horizon']:g}.",
        *lines,
        f"Kaplan-Meier rate, counting the censored too: {outcome['kaplan_meier_rate']:.1%}",
    ]
