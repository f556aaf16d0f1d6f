"""The report's words, and those that its results hold in English."""

from collections.abc import Mapping
from contextlib import suppress

from prognofuse import messages
from prognofuse.errors import InputError
from prognofuse.messages import LANGUAGES, Message
from prognofuse.messages.catalogue import find_entry
from prognofuse.report.numbers import ABSENT, bounds, fixed
from prognofuse.results.schema import Estimate


class Language(messages.Language):
    """`labels` are the messages behind the English labels that recipes stored."""

    def __init__(self, code: str, labels: Mapping[str, Message] | None = None) -> None:
        if code not in LANGUAGES:
            raise InputError("settings.no_language", setting="language", name=code)
        super().__init__(code)
        self._labels = labels or {}

    def stored(self, english: str, *wording: Message | None) -> str:
        """Stored text. It stays in English if this release cannot word it."""
        with suppress(LookupError, TypeError, ValueError):
            if self.code != "en" and wording and None not in wording:
                return " ".join(self.render(said) for said in wording if said)
        return english

    def term(self, english: str) -> str:
        """A recipe's title of a table, label or note. A user's own name stays as it is."""
        return self.stored(english, self._labels.get(english))

    def code_of(self, english: str) -> str | None:
        """The key of such a label in the catalogue."""
        return self._labels[english].code if english in self._labels else None

    def about(self, recipe: str, part: str, english: str) -> str:
        """A recipe's title, summary or source. A method that has since changed keeps its own."""
        entry = find_entry(key := f"recipe.{recipe}.{part}")
        return self(key) if entry and entry[0] == english else english

    def aside(self, text: str, aside: str) -> str:
        return self("layout.aside", text=text, aside=aside)

    def stated(self, measure: Estimate, digits: int = 3) -> str:
        """'0.712 (95% CI 0.615–0.803)', for a sentence."""
        if measure.estimate is None:
            return self("layout.unknown")
        value, limits = fixed(measure.estimate, digits), bounds(measure, digits)
        return value if limits == ABSENT else self("layout.stated", value=value, limits=limits)
