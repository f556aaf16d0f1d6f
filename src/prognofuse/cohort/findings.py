"""Everything that the checks can say, under codes that stay the same between releases."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from prognofuse.errors import InputError
from prognofuse.tables.values.text import argument, clean, quoted

Severity = Literal["stop", "warning", "note"]
LISTED_COLUMNS = 50  # `details["columns"]` holds at most so many, of `details["n_columns"]`.

# fmt: off
FINDINGS: dict[str, tuple[Severity, str]] = {
    "predicts_outcome": ("stop",
        "The outcome is predicted almost perfectly (AUC up to {auc:.2f}) by {columns} alone. Such "
        "a column was usually recorded after the outcome, or computed from it.\n"
        "Add {exclude}. If it really is known when the prediction is made, add {keep}."),
    "follow_up_column": ("stop",
        "By its name and its tie to the outcome (AUC up to {auc:.2f}), follow-up time or status "
        "is among the predictors: {columns}. It is not known when the prediction is made.\n"
        "Add {exclude}. To predict the event by a set time, give the time as --time COL "
        "--horizon T and the status as --outcome. If it is known at the start, add {keep}."),
    "repeated_patients": ("stop",
        "Patients with several rows: {n_patients:,}, judging by {column} in {source} (rows "
        "{rows} are one patient). A model would be tested on patients that it was trained on.\n"
        "If the rows are meant, as for two eyes, add {group}. Otherwise remove the extra rows."),
    "duplicated_patients": ("stop",
        "Rows that repeat another patient's values too exactly for chance: {n_rows:,}. For "
        "example, {ids} agree in every predictor. A model would be tested on patients that it was "
        "trained on.\nRemove the copies, or give them one value in a column named with --group."),
    "small_sample": ("warning",
        "The study has {n_patients:,} patients; Riley's criteria ask for {required:,} to fit "
        "{n_parameters:,} candidate parameters. Expect an unstable model and wide intervals."),
    "informative_missing": ("warning",
        "Whether a cell is empty predicts the outcome (AUC up to {auc:.2f}) in {columns}. If "
        "cells are empty because of the outcome, performance will be lower in practice."),
    "site_predicts_outcome": ("warning",
        "The outcome differs between sites: the share with {outcome} runs from {lowest:.0%} to "
        "{highest:.0%}. A model can score by recognising the site, so judge it by the results "
        "with each site left out."),
    "site_coding": ("warning",
        "Sites seem to use different codes or units in {columns} (compare {sites}). Recode them "
        "alike, or exclude them."),
    "strong_predictor": ("warning",
        "The outcome is predicted unusually well (AUC up to {auc:.2f}) by {columns} alone. Make "
        "sure that this is known when the prediction is made."),
    "follow_up_name": ("warning",
        "These predictors are named like follow-up time or status, though only loosely tied to "
        "the outcome: {columns}. Exclude them unless they are known when the prediction is made."),
    "kept_suspect": ("warning",
        "The study would have been stopped for {columns} (AUC up to {auc:.2f}), but --keep vouches "
        "that this is known when the prediction is made."),
    "possible_missing_code": ("warning",
        "The value {value} lies far from all others in {columns}, and is read as a measurement. "
        'If it means "not known", add --missing={value}.'),
    "unmatched_ids": ("warning",
        "Ids in {source} that match no row of the outcome's table: {n_extra:,}. Patients without a "
        "row in it: {n_absent:,}. Check whether some ids are mistyped."),
    "repeated_header": ("warning",
        'Several different columns of {source} share a header: {columns}. Later ones get " (2)" '
        "and so on; new files must keep their order."),
    "short_rows": ("warning",
        "Rows of {source} with fewer cells than the header: {n_rows:,}. Their last columns are "
        "read as empty; check that the file is complete."),
    "sheet_skipped": ("warning",
        "{source} holds no patient ids, and is not used."),
    "missing_view": ("note",
        "Patients without a row in {source}: {n_patients:,}. They stay in, with its cells empty."),
    "ids_respelt": ("note",
        "Ids were matched between tables without regard to leading zeros, case or spaces."),
    "no_id_column": ("note",
        "No id column was found, so patients are numbered 1, 2, 3 in the table's order. Name one "
        "with --id."),
    "skipped_rows": ("note",
        "Rows of {source} read as titles, units or totals, and not as patients: {rows}."),
    "merged_spellings": ("note",
        "Categories that differ only in case, spacing or character width were merged in "
        "{columns}."),
    "bounded_values": ("note",
        "Values such as <0.5 and >1000 were read as the bound itself in {columns}."),
    "none_among_numbers": ("note",
        '"None" or "无" among numbers was read as an empty cell in {columns}. Where it means zero, '
        "write 0."),
    "numbers_as_categories": ("note",
        "A mix of numbers and words was read as categories in {columns}. If the words are "
        "mistakes, correct them or declare them with --missing."),
}
# fmt: on

EXCLUSIONS = {
    "no_id": "no id",
    "not_in_outcome_table": "not in the table that holds the outcome",
    "no_outcome": "outcome is empty",
    "no_time": "follow-up time is empty",
    "no_predictors": "in none of the tables of predictors",
    "censored_early": "censored before the horizon",
}

LEFT_OUT = {
    "excluded": "excluded on request",
    "date": "dates",
    "name": "names",
    "free_text": "free text",
    "record_number": "record numbers",
    "diagnostics": "PyRadiomics diagnostics",
    "no_header": "no header",
    "empty": "empty",
    "constant": "the same for everyone",
}


@dataclass(frozen=True)
class Finding:
    """One result of the checks. `details` holds every name and number in the message."""

    code: str
    severity: Severity
    message: str
    details: dict[str, Any]


def finding(code: str, **details: Any) -> Finding:
    """Word a finding. Only a stop, which reaches no report, may name a patient."""
    severity, template = FINDINGS[code]
    words = dict(details)
    if columns := details.get("columns"):
        details |= {"columns": columns[:LISTED_COLUMNS], "n_columns": len(columns)}
        for option in ("exclude", "keep"):
            words[option] = " ".join(f"--{option} {argument(name)}" for name in columns[:5])
            words[option] += " and so on (a * in a name stands for any text)" * (len(columns) > 5)
    for name in words.keys() & {"columns", "sites", "ids"}:
        words[name] = quoted(words[name])
    for name in words.keys() & {"column", "outcome"}:
        words[name] = quoted([words[name]])
    if "column" in details:
        words["group"] = f"--group {argument(clean(details['column']))}"
    if rows := details.get("rows"):
        words["rows"] = ", ".join(map(str, rows[:10])) + " and more" * (len(rows) > 10)
        details["rows"] = rows[:10]
    return Finding(code, severity, template.format(**words), details)


def require_sound(findings: Iterable[Finding]) -> None:
    """Refuse a study that would mislead, giving every cause at once."""
    if stops := [
        f"[{found.code}] {found.message}" for found in findings if found.severity == "stop"
    ]:
        raise InputError("\n\n".join(stops))
