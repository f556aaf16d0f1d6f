"""The plain-language verdict. Every claim rests on an interval, never on an estimate alone."""

from bisect import bisect_right

from prognofuse.report.document import Answer, Block, Notice, Paragraph, Tone, Verdict
from prognofuse.report.language import Language
from prognofuse.report.numbers import fixed, percent
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Estimate, Evaluation, Measures

GRADES = ("very_weak", "weak", "moderate", "good", "very_good")
GRADE_STARTS = (0.6, 0.7, 0.8, 0.9)  # The least AUC of each grade after the first.

# Risks count as trustworthy only if the whole intervals lie within these limits.
INTERCEPT_LIMITS = (-0.25, 0.25)
SLOPE_LIMITS = (0.8, 1.25)
MOST_MEAN_ERROR = 0.05

NOTABLE_FALL = 0.05  # In AUC. It is mentioned even when the intervals overlap.


def side(measure: Estimate, value: float) -> int:
    """1 if the whole interval lies above `value`, -1 if below, else 0."""
    if measure.low is None or measure.high is None or measure.low <= value <= measure.high:
        return 0
    return 1 if measure.low > value else -1


def _answer(say: Language, topic: str, state: str, tone: Tone, *evidence: str) -> Answer:
    """The catalogue's answer for this state, with the evidence put before its reason."""
    answer, reason = say.each(f"verdict.{topic}.{state}", "answer", "reason")
    return Answer(say(f"verdict.{topic}.question"), answer, say.sentences(*evidence, reason), tone)


def separation(context: Context) -> Answer:
    say, auc = context.say, context.results.models[context.results.primary]["auc"]
    question = say("verdict.separation.question")
    if auc.estimate is None or auc.low is None or side(auc, 0.5) < 1:
        reason = say("verdict.separation.chance", auc=say.stated(auc, 2))
        return Answer(question, say("verdict.separation.not_shown"), reason, "poor")
    low, estimate = round(auc.low, 2), round(auc.estimate, 2)  # Graded as they are printed.
    least, likely = (GRADES[bisect_right(GRADE_STARTS, x)] for x in (low, estimate))
    answer = say(f"verdict.grade.{likely}")
    if least != likely:
        answer = say("verdict.separation.maybe", likely=answer, least=say(f"verdict.grade.{least}"))
    reason = say(
        "verdict.separation.two" if context.binary else "verdict.separation.many",
        auc=say.stated(auc, 2),
        share=percent(auc.estimate, 0),
    )
    tone: Tone = "good" if low >= 0.7 else "fair" if estimate >= 0.6 else "poor"
    return Answer(question, answer[0].upper() + answer[1:], reason, tone)


def calibration_state(measures: Measures, mean_error: float | None) -> str:
    intercept, slope = measures["calibration_intercept"], measures["calibration_slope"]
    within = [
        side(measure, least) == 1 and side(measure, most) == -1
        for measure, (least, most) in ((intercept, INTERCEPT_LIMITS), (slope, SLOPE_LIMITS))
    ]
    if all(within):
        return "sound" if mean_error is not None and mean_error <= MOST_MEAN_ERROR else "uneven"
    if not within[0] and side(intercept, 0):
        return "too_low" if side(intercept, 0) > 0 else "too_high"
    if not within[1] and side(slope, 1):
        return "too_timid" if side(slope, 1) > 0 else "too_extreme"
    return "uncertain"


def trust(context: Context) -> Answer:
    """With more than two classes, the worst-calibrated one decides."""
    say, primary = context.say, context.results.primary
    curves, measures = context.results.performance[primary].curves, context.by_class(primary)
    states = {
        name: calibration_state(measures[name], curves[name].calibration.mean_error)
        for name in context.classes
        if name in curves
    }
    tones: dict[str, Tone] = {"sound": "good", "uncertain": "fair", "uneven": "fair"}
    worst = min(states, key=lambda n: ("poor", "fair", "good").index(tones.get(states[n], "poor")))
    state, curve = states[worst], curves[worst].calibration
    which = "verdict.trust.every_class" if state == "sound" else "verdict.trust.worst_class"
    of_class = "" if context.binary else say(which, event=context.event(worst))
    numbers = say(
        "verdict.trust.numbers",
        predicted=percent(curve.mean_risk),
        observed=percent(curve.observed_rate),
        weighted=say("verdict.trust.weighted") if context.results.design.weighted else "",
        slope=say.stated(measures[worst]["calibration_slope"], 2),
    )
    return _answer(say, "trust", state, tones.get(state, "poor"), of_class, numbers)


def _negated(measure: Estimate) -> Estimate:
    values = measure.estimate, measure.high, measure.low
    estimate, low, high = (None if value is None else -value for value in values)
    return Estimate(estimate=estimate, low=low, high=high)


def against_logistic(context: Context) -> Answer:
    say, results, baseline = context.say, context.results, context.logistic_recipe
    if baseline is None or baseline == results.primary:
        return _answer(say, "baseline", "itself" if baseline else "absent", "neutral")
    difference = results.performance[baseline].difference["auc"]
    states: dict[int, tuple[str, Tone]] = {
        -1: ("better", "good"),
        0: ("unclear", "neutral"),
        1: ("worse", "poor"),
    }
    state, tone = states[side(difference, 0)]
    ahead = (difference.estimate or 0) < 0
    numbers = say(
        "verdict.baseline.ahead" if ahead else "verdict.baseline.behind",
        auc=fixed(results.models[baseline]["auc"].estimate, 2),
        gap=say.stated(_negated(difference) if ahead else difference),
    )
    return _answer(say, "baseline", state, tone, numbers)


def against_development(context: Context, evaluation: Evaluation) -> Answer:
    """The cohorts are not paired, so only intervals that do not overlap count as a change."""
    say, now = context.say, context.results.models[context.results.primary]["auc"]
    then = evaluation.development_measures.get("auc", Estimate())
    tone: Tone = "neutral"
    if then.low is None or then.high is None or now.low is None:
        state = "unknown"
    elif side(now, then.low) < 0:
        state, tone = "lower", "poor"
    elif (then.estimate or 0) - (now.estimate or 0) >= NOTABLE_FALL:
        state, tone = "maybe_lower", "fair"
    else:
        state = "higher" if side(now, then.high) > 0 else "unclear"
    numbers = say("verdict.transfer.numbers", then=say.stated(then, 2), now=fixed(now.estimate, 2))
    return _answer(say, "transfer", state, tone, numbers)


def _at_unseen_sites(context: Context) -> list[Notice]:
    """Folds that mix the sites can flatter a model that would fail at a new one."""
    say, results = context.say, context.results
    unseen = results.performance[results.primary].leave_site_out
    mixed = results.models[results.primary]["auc"].estimate
    if unseen is None or mixed is None or (auc := unseen.overall["auc"]).estimate is None:
        return []
    falls = mixed - auc.estimate >= NOTABLE_FALL
    text = say("verdict.unseen_sites", auc=say.stated(auc, 2))
    return [Notice(say.sentences(text, say("verdict.falls") if falls else ""), serious=falls)]


def blocks(context: Context) -> list[Block]:
    results, evaluation = context.results, context.results.evaluation
    third = against_development(context, evaluation) if evaluation else against_logistic(context)
    answers = Verdict([separation(context), trust(context), third])
    kind = "external" if evaluation else "internal"
    scope = context.say(f"verdict.{kind}", model=context.title(results.primary))
    return [answers, *_at_unseen_sites(context), Paragraph(scope)]
