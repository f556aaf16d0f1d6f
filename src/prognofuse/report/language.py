"""The report's words."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from prognofuse import messages
from prognofuse.errors import InputError
from prognofuse.messages import LANGUAGES, Message
from prognofuse.results.schema import Finding


@cache
def glossary() -> dict[str, str]:
    """Chinese for the recipes' own English labels. `{}` stands for a name or a number."""
    path = Path(__file__).parent / "text" / "zh" / "glossary.toml"
    topics = tomllib.loads(path.read_text(encoding="utf-8")).values()
    return {english: chinese for topic in topics for english, chinese in topic.items()}


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """The glossary's templates, most specific first."""
    templates = sorted((key for key in glossary() if "{}" in key), key=len, reverse=True)
    return [
        (re.compile("(.+?)".join(map(re.escape, key.split("{}"))), re.DOTALL), glossary()[key])
        for key in templates
    ]


class Language(messages.Language):
    """`names` are the user's own words (views, columns, classes), which are never translated."""

    def __init__(self, code: str, names: Iterable[str] = ()) -> None:
        if code not in LANGUAGES:
            raise InputError("settings.no_language", setting="language", name=code)
        super().__init__(code)
        self._names = frozenset(names)

    def term(self, english: str) -> str:
        """A title, label or note that a recipe stored. One the glossary lacks stays in English."""
        if self.code == "en" or english in self._names:
            return english
        if english in glossary():
            return glossary()[english]
        for pattern, chinese in _patterns():
            if match := pattern.fullmatch(english):
                return chinese.format(*map(self.term, match.groups()))
        return english

    def finding(self, found: Finding) -> str:
        """A data check's message."""
        if self.code == "en":
            return found.message
        return self.render(Message(f"finding.{found.code}", found.details))
