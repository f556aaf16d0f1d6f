"""The Methods, put together from what the results say was run."""

from collections.abc import Callable, Iterator

from prognofuse.messages.catalogue import find_entry
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.imaging import methods as imaging
from prognofuse.report.sections.imaging.naming import radiomic
from prognofuse.report.sections.manuscript.wording import (
    BREAK,
    Piece,
    apart,
    for_authors,
    method_name,
    model_name,
    n_predictors,
    source_sentence,
)
from prognofuse.report.sections.survival import risk_groups
from prognofuse.report.sections.topics import methods_under
from prognofuse.report.sections.validation import cohorts, patients, sample_size
from prognofuse.results.patients.columns import WIDE_VIEW

MOST_NAMED = 20  # Predictors in a sentence.
DESCRIBED_BY_THEIR_TOPIC = ("classical", "signature")


def _design(context: Context) -> Iterator[Piece]:
    say, cohort = context.say, context.results.cohort
    yield for_authors(context, "setting")
    yield for_authors(context, "eligibility")
    yield for_authors(context, "ethics")
    yield say("methods.sites", n=cohort.n_sites) if cohort.n_sites else ""
    yield say("methods.tripod_and_clear" if radiomic(context) else "methods.tripod")


def _outcome(context: Context) -> Iterator[Piece]:
    say, cohort = context.say, context.results.cohort
    yield say("methods.outcome", target=context.target)
    if context.timed:
        if others := sorted(cohort.target.horizons[1:]):
            yield say("methods.horizons", others=say.listing(map(context.within, others)))
        if any(finding.code == "horizons_chosen" for finding in cohort.findings):
            yield say("methods.horizons_chosen")
        column, start, event = map(context.setting, ("time", "start", "event_date"))
        if start:
            dates = {"column": column, "start": start, "event": event}
            named = {role: context.in_prose(header) for role, header in dates.items()}
            yield say("methods.event_dates" if event else "methods.dates", **named)
        yield say("methods.censored_kept")
        if context.competes:
            yield say("methods.competing", event=context.competing)
    elif context.results.design.weighted:
        yield say("methods.censoring")
    if cohort.follow_up and context.unit is None:
        yield for_authors(context, "time_unit")
    yield for_authors(context, "timed_outcome" if context.timed else "outcome")


def _predictors(context: Context) -> Iterator[Piece]:
    say, results, n = context.say, context.results, n_predictors(context)
    sizes = {view.name: view.n_numbers + view.n_categories for view in results.cohort.views}
    role = "used" if results.evaluation else "candidate"
    columns = [row.column for table in results.baseline[:1] for row in table.rows]
    if len(columns) == n <= MOST_NAMED:
        names = say.listing(map(context.in_prose, columns), MOST_NAMED)
        yield say(f"methods.predictors.{role}_named", n=n, names=names)
    else:
        yield say(f"methods.predictors.{role}", n=n)
        if len(sizes) > 1:
            views = (say("methods.view", name=context.view(k), n=size) for k, size in sizes.items())
            yield say("methods.views", views=say.listing(views, MOST_NAMED))
    yield from apart(methods_under("data", context))
    yield for_authors(context, "predictors")
    for table in results.imaging:  # Those have their own subheadings.
        sizes[table.view] -= table.n_predictors
    if max(sizes.values()) > WIDE_VIEW:
        yield for_authors(context, "features")


def _missing(context: Context) -> Iterator[Piece]:
    say, results = context.say, context.results
    if size := results.sample_size:
        yield from (say("methods.sample_size"), sample_size.how_counted(context, size))
    if not any(view.missing_share for view in results.cohort.views):
        yield say("methods.complete")
    elif results.evaluation:
        yield say("methods.filled_as_developed")
    yield from methods_under("missing", context)
    yield for_authors(context, "sample_size")


def _blends_wide_views(context: Context, recipe: str) -> bool:
    """Whether the final model does. Older results tell only what the folds' models did."""
    if (found := context.results.diagnostics.get(recipe)) is None:
        return False
    in_folds = [part for weights in found.weights.values() for part in weights]
    return "label.wide_ridge" in map(context.say.code_of, found.weighted_parts or in_folds)


def _description(context: Context, recipe: str) -> str:
    """In a journal's words if there are any and the recipe ran as usual, else in its own."""
    say, info = context.say, context.results.recipes.get(recipe)
    if info is None or recipe in DESCRIBED_BY_THEIR_TOPIC:
        return ""
    kind = "timed" if context.timed else "classes"
    if find_entry(key := f"paper.model.{recipe}.{kind}") and not info.departures:
        both = context.competes and recipe != "logistic"
        return say.sentences(
            say(key),
            say("paper.model.wide_views") if _blends_wide_views(context, recipe) else "",
            say("paper.model.both_causes") if both else "",
        )
    return say.sentences(
        say.about(recipe, "summary", info.summary),
        source_sentence(context, recipe, info.source),
        say("methods.departed") if info.departures else "",
    )


def _models(context: Context) -> Iterator[Piece]:
    say, results = context.say, context.results
    if results.evaluation:
        yield say("methods.applied", model=model_name(context))
        yield for_authors(context, "development")
        return
    yield say("methods.primary", model=method_name(context))
    yield _description(context, results.primary)
    own = results.primary in DESCRIBED_BY_THEIR_TOPIC
    yield from methods_under("models", context) if own else ()
    if others := context.recipes[1:]:
        yield say("methods.others", models=say.listing(model_name(context, r) for r in others))
        if not any(failure.named_first for failure in results.failures):
            yield say("methods.named_first")
    if results.failures:
        failed = (model_name(context, failure.recipe) for failure in results.failures)
        yield say("methods.failed", models=say.listing(failed))
    yield say("methods.see_supplement")
    yield from () if own else apart(methods_under("models", context))


def _division(context: Context) -> Iterator[str]:
    say, results, design = context.say, context.results, context.results.design
    if not results.test_cohorts:
        sizes = {"train": design.n_train, "test": design.n_tested}
        yield say(f"methods.scheme.{design.scheme}", scheme=context.scheme, **sizes)
        return
    tested = cohorts.tested(context)
    sized = [
        say("methods.cohort", where=each.where, n=each.validation.cohort.n_patients)
        for each in tested
        if not each.resampled
    ]
    yield say("methods.scheme.user_split", train=design.n_train, cohorts=say.listing(sized, 30))
    for each in tested:
        if each.validation.design.scheme == "holdout":
            yield say("methods.drawn_at_random")
        elif each.resampled:
            yield say("methods.training_resampled", scheme=context.scheme_of(each.validation))
    yield cohorts.which(context) if len(results.test_cohorts) > 1 else ""


def _validation(context: Context) -> Iterator[Piece]:
    say, results = context.say, context.results
    yield from _division(context)
    if results.design.grouped:
        kept = "methods.grouped_intervals" if results.evaluation else "methods.grouped"
        yield say(kept, column=context.in_prose(context.setting("group")))
    if not results.evaluation:
        yield say("methods.nested")
    if results.model_file:
        refitted = results.refitted or results.training is None  # As earlier releases always did.
        tested = "final_saw_test" if refitted else "final_was_tested"
        yield say(f"methods.{tested if context.one_split else 'final'}")
    if results.performance[results.primary].leave_site_out:
        yield say("methods.unseen_sites")
    if results.evaluation and (update := results.evaluation.recalibration):
        yield say(f"methods.recalibration.{update.method}")
        yield say("recalibration.note", folds=update.folds, repeats=update.repeats)
    if results.test_cohorts:
        yield for_authors(context, "cohorts")
    yield from apart(methods_under("validation", context))


def _statistics(context: Context) -> Iterator[Piece]:
    say, results = context.say, context.results
    first = patients.first_baseline(context)
    if first and (tests := dict.fromkeys(row.test for row in first.rows if row.test)):
        yield say("methods.baseline", tests=say.listing(say(f"test.{test}") for test in tests))
    if context.timed:
        yield say("methods.aalen_johansen" if context.competes else "methods.kaplan_meier")
    yield say("methods.measures")
    yield say("methods.weighted") if context.timed else ""
    yield say("methods.cut_off") if context.binary else say("methods.classes")
    if any(performance.delong for performance in results.performance.values()):
        yield say("methods.delong")
    if groups := context.risk_groups:
        yield BREAK
        yield risk_groups.how_formed(context, groups)
        yield say(f"methods.groups.{groups.test}")
    yield say("methods.hazards") if results.proportional_hazards else ""
    if results.subgroups:
        columns = say.listing(context.in_prose(each.column) for each in results.subgroups)
        yield say("methods.subgroups", columns=columns)
    yield from apart(methods_under("statistics", context))
    yield BREAK
    yield say("methods.two_sided")
    if version := results.versions.get("prognofuse"):
        yield say("methods.program", version=version)


# By subheading.
PARTS: dict[str, Callable[[Context], Iterator[Piece]]] = {
    "design": _design,
    "outcome": _outcome,
    "images": imaging.images,
    "radiomics": imaging.radiomics,
    "dose": imaging.doses,
    "predictors": _predictors,
    "missing": _missing,
    "models": _models,
    "validation": _validation,
    "statistics": _statistics,
}
