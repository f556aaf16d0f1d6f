"""Whatever a user reads comes from the catalogue, never from a literal in the source."""

import ast
import re
from pathlib import Path

import pytest

import prognofuse
from prognofuse.messages.catalogue import find_entry

SOURCE = Path(prognofuse.__file__).parent
# Their first argument is a key of the catalogue.
TAKE_A_KEY = {"InputError", "message", "label"}
# They show text, so they may be given no words.
SHOW = {"print", "echo", "tell", "exit", "warn", "warning", "set_title", "set_xlabel", "set_ylabel"}
# Their text is for programmers, or is never shown: broken invariants and patterns.
UNSHOWN = {
    *("ValueError", "TypeError", "RuntimeError", "ArithmeticError", "AttributeError", "require"),
    "LinAlgError",
    *("compile", "sub", "search", "fullmatch", "filterwarnings"),
}
SENTENCE = re.compile(
    r"(?:^|[.:] |\n)[A-Z][a-z]*,? [a-z{]"  # A capital, and then another word.
    r"|(?<![\w-])[a-z]+ [a-z]+ [a-z]+ [a-z]+"
    r"|[a-z] [a-z]{2,}\.$"
    r"|\} [a-z]{2,} [a-z{]|[a-z] [a-z]{2,} \{"  # Words around a value.
)


def literals(source):
    """The line and text of each literal that a user could come to read."""
    waiting = [(ast.parse(source), False)]
    while waiting:
        node, shown = waiting.pop()
        name = getattr(getattr(node, "func", None), "attr", None)
        name = name or getattr(getattr(node, "func", None), "id", None)
        match node:
            case ast.Expr(value=ast.Constant()) | ast.Assert():
                continue  # A docstring, or an invariant.
            case ast.Call() if name in UNSHOWN:
                continue
            case ast.Call(args=[ast.Constant(value=str(key)), *_]) if name in TAKE_A_KEY:
                if not find_entry(key):
                    yield node.lineno, key
            case ast.JoinedStr() | ast.Constant(value=str()):
                parts = getattr(node, "values", [node])
                text = "".join(p.value if isinstance(p, ast.Constant) else "{}" for p in parts)
                words = shown and re.search(r"(?<![\w.])[A-Za-z]{3,}(?![\w.])", text)
                if (words or SENTENCE.search(text)) and not re.search(r"\w\|\w|<w:|\(\?", text):
                    yield node.lineno, text
                waiting += [(p.value, False) for p in parts if isinstance(p, ast.FormattedValue)]
                continue
        waiting += [(child, name in SHOW) for child in ast.iter_child_nodes(node)]


@pytest.mark.parametrize(
    "part", sorted(path.name for path in SOURCE.iterdir() if path.stem not in ("__pycache__", "py"))
)
def test_no_literal_reaches_a_user(part):
    files = [SOURCE / part] if part.endswith(".py") else (SOURCE / part).rglob("*.py")
    found = [
        f"{path.relative_to(SOURCE)}:{line}: {text}"
        for path in files
        for source in [path.read_text(encoding="utf-8")]
        for line, text in literals(source)
        # Words that are read from users' files, or sent to other programs, are marked.
        if "# not shown" not in source.splitlines()[line - 1]
    ]
    assert not found, "\n".join(sorted(found))


@pytest.mark.parametrize(
    "line",
    [
        'raise InputError("Cannot read the file.")',
        'raise InputError("tables.no_such_key")',
        'raise InputError(f"{path} is not there")',
        'print("Done")',
        'terminal.tell(f"{n} patients")',
        'notes.append("The search used a sample.")',
        'cure = "close it and then try again"',
    ],
)
def test_the_search_finds_literals(line):
    assert list(literals(line))
