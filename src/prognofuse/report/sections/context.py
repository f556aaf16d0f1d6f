"""What every section needs: the results, the language, and the names of things."""

from dataclasses import dataclass

from prognofuse.report.language import Language
from prognofuse.report.numbers import exact
from prognofuse.results.schema import Measures, Results


def validation_phrase(say: Language, scheme: str, folds: int, repeats: int) -> str:
    key = "scheme.repeated" if repeats > 1 else f"scheme.{scheme}"
    return say(key, folds=folds, repeats=repeats)


def software_sentence(say: Language, versions: dict[str, str], seed: int) -> str:
    listed = say("layout.comma").join(f"{name} {version}" for name, version in versions.items())
    return say("methods.software", versions=listed, seed=str(seed))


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
        return list(self.results.cohort.target.reported)

    @property
    def scheme(self) -> str:
        design = self.results.design
        return validation_phrase(self.say, design.scheme, design.folds, design.repeats)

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

    @property
    def logistic_recipe(self) -> str | None:
        """The recipe that is a plain equation, against which the primary one is judged."""
        return self.results.logistic.recipe if self.results.logistic else None

    @property
    def one_split(self) -> bool:
        """Whether there is one training set and one test set."""
        return self.results.design.scheme in ("holdout", "user_split")

    def setting(self, name: str) -> str:
        return str(self.results.settings.get(name) or "")

    def title(self, recipe: str) -> str:
        info = self.results.recipes.get(recipe)
        return self.say.about(recipe, "title", info.title) if info else recipe

    def event(self, name: str) -> str:
        return f"{self.results.cohort.outcome} = {name}"

    def panel(self, name: str) -> str:
        """The title of a class's panel; two classes make one panel, which needs none."""
        return "" if self.binary else self.event(name)

    def of_class(self, title: str, name: str) -> str:
        return title if self.binary else self.say.aside(title, self.event(name))

    def metric(self, name: str) -> str:
        return self.say(f"metric.{name}")

    def by_class(self, recipe: str) -> dict[str, Measures]:
        own = self.results.performance[recipe]
        return own.per_class or own.by_horizon or {self.classes[0]: self.results.models[recipe]}
