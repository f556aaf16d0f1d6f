"""Errors that the user can cure."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from prognofuse.messages import Language, Message, message
from prognofuse.messages.catalogue import find_entry

_KEY = re.compile(r"[a-z_]+(\.[\w-]+)+")
_MOST_PROBLEMS = 10
_EXTRA_MODULES = {
    "imaging": ("pydicom", "SimpleITK", "pywt", "skimage", "shapely", "yaml", "PIL", "contourpy"),
    "deep": ("jax", "optax"),
    "cluster": ("distributed",),
}


class InputError(ValueError):
    """Bad input. Each of `messages` says what is wrong, where, and what to do; commands exit 2.

    Give it a key of the catalogue with the arguments of `message`, or else finished messages.
    """

    def __init__(self, problem: str | Iterable[Message] = (), /, **values: Any) -> None:
        if isinstance(problem, str) and not _KEY.fullmatch(problem):  # As for any ValueError.
            problem, values = "layout.text", {"text": problem}
        self.messages = [message(problem, **values)] if isinstance(problem, str) else list(problem)
        super().__init__(self.messages)

    def render(self, language: str | Language = "en") -> str:
        """Every message, in English ("en") or Chinese ("zh")."""
        say = Language(language) if isinstance(language, str) else language
        return "\n\n".join(dict.fromkeys(map(say.render, self.messages)))

    def __str__(self) -> str:
        return self.render()


@contextmanager
def noting(problems: list[Message]) -> Iterator[None]:
    """Add a refusal in the block to `problems` and carry on, so that all can be told at once."""
    try:
        yield
    except InputError as error:
        problems += error.messages


def refuse_any(problems: list[Message]) -> None:
    """Raise the problems together, if there are any."""
    if problems:
        raise InputError(problems)


def refuse_first(problems: list[Message], rest: str) -> None:
    """Raise the first problems, if there are any. The entry `rest` counts the others."""
    problems = list({repr(problem): problem for problem in problems}.values())  # Each once.
    if (n_more := len(problems) - _MOST_PROBLEMS) > 0:
        problems = [*problems[:_MOST_PROBLEMS], message(rest, n=n_more)]
    refuse_any(problems)


def messages_of(error: Exception) -> list[Message]:
    """What any error says: its own messages, or else its type and text."""
    if isinstance(error, InputError):
        return error.messages
    own = [each for each in error.args if isinstance(each, Message)]
    return own or [message("workers.unexpected", type=type(error).__name__, text=str(error))]


def told_by(error: Exception) -> list[Message]:
    """What to tell of an error that has ended a piece of work, with the cure if there is one."""
    if isinstance(error, MemoryError):
        return [message("system.no_memory")]
    return [_explain(error)] if isinstance(error, OSError) else messages_of(error)


def _explain(error: OSError) -> Message:
    if error.args and isinstance(error.args[0], Message):
        return error.args[0]
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return message("system.disk_full")
    path, reason = error.filename2 or error.filename, system_reason(error)
    if not path:
        return message("system.failed", reason=reason)
    code = "system.denied" if isinstance(error, PermissionError) else "system.unusable"
    return message(code, path=path, reason=reason)


def system_reason(error: OSError) -> Message:
    """Why the operating system refused, as a clause."""
    name = errno.errorcode.get(error.errno or 0, type(error).__name__)
    if find_entry(f"system.{name}"):
        return message(f"system.{name}")
    return message("system.other", name=name, detail=error.strerror or str(error))


def require_extra(extra: str) -> None:
    """Refuse, with the line that installs it, if an optional dependency is absent."""
    if any(find_spec(module) is None for module in _EXTRA_MODULES[extra]):
        raise InputError("system.no_extra", extra=extra, purpose=message(f"system.extra.{extra}"))
