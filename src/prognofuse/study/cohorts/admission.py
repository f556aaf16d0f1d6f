"""Reading each test cohort by the training cohort's rules, with the checks of `evaluate`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from prognofuse.applicability.checks.cells import Doubt
from prognofuse.applicability.external_cohort import External, judge, load_for, only_scored
from prognofuse.applicability.overlap import overlaps
from prognofuse.cohort import Cohort
from prognofuse.cohort.checks.copies.twins import copies_among
from prognofuse.cohort.findings import finding, stops
from prognofuse.cohort.reading.adjustments import parse_conversion
from prognofuse.cohort.reading.identity.across import shared_groups, shared_patients
from prognofuse.cohort.reading.sources import match
from prognofuse.errors import InputError
from prognofuse.messages import Fix, Message, message
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.predictor import Model
from prognofuse.results.cohorts import Cohorts, TestCohort
from prognofuse.results.model_card import ModelCard, cohort_card
from prognofuse.results.patients import shift
from prognofuse.results.patients.ignored import ignored_shifts
from prognofuse.results.patients.summary import cohort_details
from prognofuse.results.withheld import Shareable
from prognofuse.settings import Settings
from prognofuse.study.cohorts.division import Division, Part
from prognofuse.study.cohorts.own_settings import within
from prognofuse.study.cohorts.stand_in import stand_in
from prognofuse.study.cohorts.statuses import tested_statuses
from prognofuse.tables import Table
from prognofuse.tables.values.batches import is_site
from prognofuse.tables.values.numeric.numbers import plain_numbers

_OPTIONAL_ROLES = ("group", "site", "split")


@dataclass(frozen=True)
class Admission:
    """What test cohorts are held against."""

    training: Shareable
    division: Division

    @cached_property
    def model(self) -> Model:
        return stand_in(self.training)

    @cached_property
    def card(self) -> ModelCard:
        may_overlap = bool(self.division.test_names)  # A hold-out cannot.
        return cohort_card(self.training, self.model, sketched=may_overlap)

    def admit(self, part: Part, settings: Settings, earlier: Sequence[Cohort]) -> TestCohort:
        """Refuses another unit or coding, and the training cohort's own patients."""
        external = self._read(part, settings)
        cohort, overlap = external.cohort, self._overlap(part, external, settings)
        if overlap and not settings.allow_overlap:
            raise InputError([overlap])
        shareable = Shareable.of(cohort, shift.development_counts(self.card))
        with_unseen = replace(shareable, unseen=cohort.unseen)
        pairs = shift.pair_columns(
            with_unseen, self.card, shift.may_have_shifted(with_unseen, self.card)
        )
        ignored = ignored_shifts(self.card, part.tables)
        shifts = shift.shifts(with_unseen, pairs, ignored, self.training.harmonised)
        checks = {
            "source": part.source,
            "shifts": shifts[: shift.MOST_LISTED],
            "n_shifted": len(shifts),
            "overlap": bool(overlap),
            "vouched": sorted(cohort.kept),
        }
        read, doubts = external.read, external.doubts
        if not part.roster:
            read = _with_own_ids(read, part.name, earlier, bool(overlap))
        marked = doubts.cells == Doubt.IMPOSSIBLE
        impossible = {
            str(read.frame.columns[j]): np.flatnonzero(marked[:, j])
            for j in np.flatnonzero(marked.any(axis=0))
        }
        frame = read.frame.copy() if impossible else read.frame
        for key, rows in impossible.items():
            frame.loc[rows, key] = np.nan
        like = self._like_training(replace(read, frame=frame))
        scored = only_scored(like, doubts.without_values, doubts.impossible)
        details = cohort_details(cohort).model_copy(update=checks)
        return TestCohort(scored, details, like, impossible)

    def _read(self, part: Part, settings: Settings) -> External:
        tables, spec = _with_converted_time(part.tables, self._settings_for(part.tables, settings))
        own: dict[str, Any] = {"convert": spec.convert, "recode": spec.recode}
        kind = type(self.training.outcome)
        if self.training.harmonised and is_site(settings.batch, settings.site):
            own["one_batch"] = part.name  # A cohort that names no sites is one.
        against = self.training.against
        spec = tested_statuses(spec, tables, self.training.outcome.target)
        spec, cohort = load_for(self.model, self.card, spec, own, tables, kind, against)
        if part.roster:
            cohort = part.roster.relabel(cohort)
        return judge(
            self.model, self.card, spec, cohort, against, same_units=part.source == "holdout"
        )

    def _settings_for(self, tables: Sequence[Table], settings: Settings) -> Settings:
        """As for `evaluate`: horizons and unit are the model's, and some roles may be absent."""
        absent: dict[str, Any] = {
            role: None
            for role in _OPTIONAL_ROLES
            if (name := getattr(settings, role)) and not match(tables, name)
        }
        id = settings.id or self.training.sources[0].id_column
        if id and not all(table.find(id) for table in tables):
            id = settings.id if settings.id and match(tables, settings.id) else None
        own = within(settings, tables)
        return replace(own, horizon=None, unit=None, against=[], id=id, **absent)

    def _overlap(self, part: Part, external: External, settings: Settings) -> Message | None:
        """The sign that the cohort holds training patients, if there is one."""
        cohort, allow = external.cohort, Fix("allow_overlap", True)
        if part.source == "holdout":
            return None
        sides = [(self.training, self.division.tables), (cohort, part.tables)]
        if not part.roster and (shared := shared_patients(sides, settings.group)):
            code = "division.same_people" if shared.by_age else "division.same_numbers"
            return message(code, fix=allow, column=shared.column, ids=shared.ids)
        if not part.roster and (groups := shared_groups(self.training, cohort)):
            return message("division.same_groups", fix=allow, column=settings.group, ids=groups)
        if not overlaps(self.model, self.card, external.values, cohort.groups):
            return None
        # Parts of one table may be alike by luck or by matching, so there the rows must show it.
        if part.roster and not self._holds_copies(cohort):
            return None
        return message("division.overlap", fix=allow)

    def _holds_copies(self, cohort: Cohort) -> bool:
        like = self._like_training(cohort)
        test = TestCohort(like, cohort_details(cohort), like)
        return bool(stops(copies_among(Cohorts(self.training, {"": test}).everyone)))

    def _like_training(self, cohort: Cohort) -> Shareable:
        """With the training cohort's columns and all its horizons."""
        outcome = cohort.outcome
        if isinstance(outcome, TimeToEvent):
            outcome = outcome.at_horizons(self.training.outcome.target.horizons)
        same = replace(cohort, columns=self.training.columns, outcome=outcome)
        return replace(Shareable(**vars(same)), unseen={}, written={})


def _with_own_ids(cohort: Cohort, name: str, earlier: Sequence[Cohort], overlap: bool) -> Cohort:
    """Ids such as `Fudan:17`, where the cohort has numbered its patients afresh."""
    if all(set(cohort.ids.tolist()).isdisjoint(each.ids.tolist()) for each in earlier):
        return cohort
    column = cohort.sources[0].id_column
    notes = [finding("ids_by_cohort", column=column)] if column and not overlap else []
    return replace(cohort, ids=f"{name}:" + cohort.ids, findings=[*cohort.findings, *notes])


def _with_converted_time(tables: Sequence[Table], spec: Settings) -> tuple[list[Table], Settings]:
    """In a study, `unit` is the training cohort's, so `convert` serves for follow-up too."""
    by_name, others = {table.name: table for table in tables}, []
    places = match(tables, spec.time) if spec.time and not spec.start else []
    for entry in spec.convert:
        column, _, formula = entry.replace("＝", "=").rpartition("=")
        if not places or match(tables, column) != places:
            others.append(entry)
            continue
        factor = parse_conversion(formula, entry).factor
        for name, header in places:
            table, codes = by_name[name], [code.rpartition("=")[2] for code in spec.missing]
            if (times := plain_numbers(table.cells(header), codes)) is None:
                raise InputError("division.time_in_words", place=table.cells(header).place())
            arrays = {**table.arrays, header: pa.array(factor * times, from_pandas=True)}
            by_name[name] = replace(table, arrays=arrays)
    return list(by_name.values()), replace(spec, convert=others)
