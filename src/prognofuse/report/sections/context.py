"""What every section needs: the results, the language, and the names of things."""

from dataclasses import dataclass

from prognofuse.report.language import Language
from prognofuse.report.numbers import ABSENT, bounds, exact, fixed
from prognofuse.results.schema import Estimate, Measures, Results

CALIBRATION = ("calibration_intercept", "calibration_slope")


@dataclass(frozen=True)
class Context:
    results: Results
    say: Language

    @property
    def recipes(self) -> list[str]:
        """Those that finished, the primary one first."""
        return sorted(self.results.models, key=lambda name: name != self.results.primary)

    @property
    def binary(self) -> bool:
        return len(self.results.cohort.classes) == 2

    @property
    def classes(self) -> list[str]:
        """The event, or every class if there are more than two."""
        return self.results.cohort.classes[self.binary :]

    @property
    def scheme(self) -> str:
        """How the models were validated, as a phrase."""
        design = self.results.design
        key = "repeated" if design.repeats > 1 else design.scheme
        return self.say(f"scheme.{key}", folds=design.folds, repeats=design.repeats)

    @property
    def target(self) -> str:
        """What is predicted, as a phrase."""
        cohort = self.results.cohort
        if not self.binary:
            classes = self.say.listing(cohort.classes)
            return self.say("target.classes", outcome=cohort.outcome, classes=classes)
        event = self.event(cohort.classes[1])
        if cohort.follow_up is None:
            return event
        time, horizon = self.setting("time"), exact(cohort.follow_up.horizon)
        return self.say("target.by", event=event, time=time, horizon=horizon)

    def setting(self, name: str) -> str:
        return str(self.results.settings.get(name) or "")

    def title(self, recipe: str) -> str:
        info = self.results.recipes.get(recipe)
        return self.say.term(info.title) if info else recipe

    def event(self, name: str) -> str:
        return f"{self.results.cohort.outcome} = {name}"

    def panel(self, name: str) -> str:
        """The title of a class's panel; two classes make one panel, which needs none."""
        return "" if self.binary else self.event(name)

    def of_class(self, title: str, name: str) -> str:
        return title if self.binary else self.aside(title, self.event(name))

    def aside(self, text: str, aside: str) -> str:
        return self.say("layout.aside", text=text, aside=aside)

    def metric(self, name: str) -> str:
        return self.say(f"metric.{name}")

    def by_class(self, recipe: str) -> dict[str, Measures]:
        per_class = self.results.performance[recipe].per_class
        return per_class or {self.classes[0]: self.results.models[recipe]}

    def stated(self, measure: Estimate, digits: int = 3) -> str:
        """'0.712 (95% CI 0.615–0.803)', for a sentence."""
        if measure.estimate is None:
            return self.say("layout.unknown")
        value, limits = fixed(measure.estimate, digits), bounds(measure, digits)
        return value if limits == ABSENT else self.say("layout.stated", value=value, limits=limits)
