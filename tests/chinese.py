"""Finding English that was left in Chinese text."""

import re

# What rightly stays in Latin letters: users' own words in quotes, commands, options and paths.
_VERBATIM = re.compile(
    r"""“[^”]*”|"[^"\n]*"|`[^`]*`|'[^'\n]*'|--[\w-]+(?:[ =][^\s，。；]+)?|\S*[/\\]\S*|pip install"""
    r"|prognofuse extract [a-z-]+"
)
_ENGLISH = re.compile(
    r"(?<![\w.-])(?:[A-Za-z][a-z]* [a-z]+ [a-z]+|(?:the|of|is|are|and|or|not|row|sheet|column) )"
)


def english_in(text):
    """Runs of three English words, and English words that only join others."""
    return _ENGLISH.findall(_VERBATIM.sub("", text))
