"""How the user converts or recodes new patients' columns, and which they vouch for."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import pyarrow as pa

from prognofuse.errors import InputError, noting, refuse_any
from prognofuse.messages import Fix, Message, message
from prognofuse.tables import Column, ColumnRule
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.numeric.numbers import parse_number
from prognofuse.tables.values.text import clean, level_key, normalise, suggest

TO_FILL = "?"  # In the example of a cure, where any guess might be pasted and believed.
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_FORMULA = re.compile(
    rf"[*x×]?(?P<factor>-?{_NUMBER})?(?:[/÷](?P<divisor>{_NUMBER}))?(?P<offset>[-+]{_NUMBER})?"
)
_WHOLE = re.compile(r"-?[0-9]+")
_EXAMPLES = {
    "convert": Fix("convert", ["creatinine=88.4"]),
    "recode": Fix("recode", ["stage:3=III"]),
}


class Conversion(NamedTuple):
    """A value in the model's unit is `factor` times the table's, plus `offset`."""

    factor: float
    offset: float = 0.0


@dataclass(frozen=True)
class Adjustments:
    """By the keys of a model's columns. Cells are recoded first, and numbers then converted.

    `recodes` give each column's new text by the `level_key` of the old; "" empties the cell.
    `one_batch` is everyone's scanner or other batch, where the tables do not tell it.
    """

    conversions: Mapping[str, Conversion] = field(default_factory=dict)
    recodes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    kept: frozenset[str] = frozenset()
    one_batch: str | None = None

    @classmethod
    def parse(
        cls,
        columns: Mapping[str, Column],
        *,
        convert: Iterable[str] = (),
        recode: Iterable[str] = (),
        missing: Iterable[str] = (),
        keep: Iterable[str] = (),
        one_batch: str | None = None,
    ) -> Self:
        """Read `COL=FACTOR`, `COL:OLD=NEW`, `CODE` or `COL=CODE`, and `COL`. COL may hold `*`."""
        conversions: dict[str, Conversion] = {}
        recodes: dict[str, dict[str, str]] = {}
        kept: set[str] = set()
        problems: list[Message] = []
        for entry in map(clean, missing):
            with noting(problems):
                keys, code = list(columns), entry
                if "=" in entry[1:]:
                    keys, code = _split(columns, entry, "=", "missing")
                for key in keys:
                    recodes.setdefault(key, {})[level_key(code)] = ""
        for entry in map(clean, recode):
            with noting(problems):
                keys, change = _split(columns, entry, ":", "recode")
                for key in keys:
                    old, new = _old_and_new(key, columns[key], change, entry)
                    recodes.setdefault(key, {})[level_key(old)] = new
        for entry in map(clean, convert):
            with noting(problems):
                keys, formula = _split(columns, entry, "=", "convert")
                numbers = [key for key in keys if columns[key].rule.kind == "number"]
                if not numbers:
                    raise InputError("adjust.no_number", setting="convert", column=keys[0])
                conversions |= dict.fromkeys(numbers, parse_conversion(formula, entry))
        for name in keep:
            with noting(problems):
                kept.update(inputs_named(columns, name) or _refuse_name(columns, name, "keep"))
        if one_batch and not any(column.rule.batch for column in columns.values()):
            problems.append(message("harmonise.not_harmonised", setting="one_batch"))
        refuse_any(problems)
        return cls(conversions, recodes, frozenset(kept), one_batch)

    def codes_emptied(self, key: str, rule: ColumnRule) -> tuple[str, ...] | None:
        """The rule's codes for "no value" and theirs. None if they do more to the numbers."""
        if key in self.conversions or any((recodes := self.recodes.get(key, {})).values()):
            return None
        if not recodes:
            return rule.missing
        known = set(map(level_key, rule.missing))
        # A word is in no column of plain numbers, but `<5` must not empty the cells that hold 5.
        added = [old for old in recodes if old not in known and any(map(str.isdigit, old))]
        return (*rule.missing, *added) if all(map(_WHOLE.fullmatch, added)) else None

    def recoded(self, key: str, cells: Cells) -> Cells:
        """The cells with all of a column's changes made at once, so that two codes can swap."""
        changes = self.recodes.get(key)
        if not changes or changes.keys().isdisjoint(cells.keys):
            return cells
        texts, _, codes = cells.distinct
        new = [changes.get(old, text) or None for old, text in zip(cells.keys, texts, strict=True)]
        origin = cells.origin.using(".") if cells.is_numeric else cells.origin
        return replace(cells, array=pa.array(new, pa.string()).take(codes), origin=origin)


UNADJUSTED = Adjustments()


def inputs_named(columns: Mapping[str, Column], name: str) -> list[str]:
    """The columns that a key, a header, a `view:header` or a pattern with `*` means."""
    if name in columns:
        return [name]
    spellings = {
        key: [normalise(each) for each in (key, column.name, f"{column.view}:{column.name}")]
        for key, column in columns.items()
    }
    if exact := [key for key in columns if normalise(name) in spellings[key]]:
        return exact
    wanted = re.compile(".*".join(map(re.escape, normalise(name).split("*"))))
    return [key for key in columns if any(map(wanted.fullmatch, spellings[key]))]


def _split(
    columns: Mapping[str, Column], entry: str, mark: str, setting: str
) -> tuple[list[str], str]:
    """The columns, and what follows them. Headers and values may hold the mark themselves."""
    cuts = [i for i, letter in enumerate(entry) if letter == mark and i > 0]
    if not cuts:
        raise _malformed(setting, entry)
    for cut in sorted(cuts, key=lambda cut: ("*" in entry[:cut], -cut)):
        if keys := inputs_named(columns, entry[:cut].strip()):
            return keys, entry[cut + 1 :].strip()
    return _refuse_name(columns, entry[: cuts[0]], setting), ""


def _refuse_name(columns: Mapping[str, Column], name: str, setting: str) -> list[str]:
    raise InputError("adjust.no_column", setting=setting, name=name, hint=suggest(name, columns))


def _malformed(setting: str, entry: str) -> InputError:
    example = _EXAMPLES[setting].as_flags()
    return InputError(f"adjust.{setting}_form", setting=setting, text=entry, example=example)


def parse_conversion(formula: str, entry: str) -> Conversion:
    found = _FORMULA.fullmatch(normalise(formula))
    if found and found[0] and (divisor := float(found["divisor"] or 1)):
        factor, offset = float(found["factor"] or 1) / divisor, float(found["offset"] or 0)
        if factor and math.isfinite(factor + offset):
            return Conversion(factor, offset)
    raise _malformed("convert", entry)


def _old_and_new(key: str, column: Column, change: str, entry: str) -> tuple[str, str]:
    """Labels such as `>=60` hold an equals sign, so cut where the model knows what follows."""
    cuts = [i for i, letter in enumerate(change) if letter == "=" and i > 0]
    if not cuts:
        raise _malformed("recode", entry)
    levels = {level_key(level): level for level in column.rule.levels}
    for cut in cuts:
        old, new = change[:cut].strip(), change[cut + 1 :].strip()
        if level_key(new) in levels:
            return old, levels[level_key(new)]
        if not new or (column.rule.kind == "number" and parse_number(new)):
            return old, new
    if column.rule.kind == "number":
        raise InputError("adjust.not_a_number", setting="recode", column=key, text=new)
    known = column.rule.levels
    raise InputError("adjust.no_level", setting="recode", column=key, text=new, known=known)
