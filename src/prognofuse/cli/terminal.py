"""The language of the terminal, and printing in it."""

import locale
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from prognofuse.errors import InputError
from prognofuse.messages import LANGUAGES, Language, LanguageCode, Message

_FLAG = "--language"


@dataclass
class Terminal:
    """`say` words what is printed. `asked` is `--language`, which also sets that of the files."""

    say: Language
    asked: LanguageCode | None = None

    def take_language(self, arguments: Sequence[str]) -> list[str]:
        """Follow `--language`, wherever it stands, or else the system. Returns the other words."""
        self.say, self.asked = Language(system_language()), None
        words, rest = iter(arguments), []
        for word in words:
            name, equals, value = word.partition("=")
            if name != _FLAG:
                rest.append(word)
                continue
            value = value if equals else next(words, "")
            self.asked = next((code for code in LANGUAGES if code == value.lower()), None)
            if self.asked is None:
                raise InputError("settings.no_language", setting="language", name=value)
            self.say = Language(self.asked)
        return rest

    def tell(self, *lines: Message | str, error: bool = False) -> None:
        """Print messages, or text that `say` has worded, a line each."""
        texts = (line if isinstance(line, str) else self.say.render(line) for line in lines)
        print(*texts, sep="\n", file=sys.stderr if error else sys.stdout, flush=True)


class TerminalLog(logging.Handler):
    """Prints the messages that lower layers log."""

    def emit(self, record: logging.LogRecord) -> None:
        terminal.tell(record.msg, error=True)


def system_language() -> LanguageCode:
    """Chinese if the environment or, as on Windows, the locale says so; otherwise English."""
    names = map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


terminal = Terminal(Language("en"))
