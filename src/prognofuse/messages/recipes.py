"""What a recipe is called and what it does, for a kind of outcome."""

from prognofuse.messages.catalogue import find_entry
from prognofuse.messages.message import Message, message


def recipe_words(name: str, kind: str, part: str) -> Message | None:
    """A recipe's title, summary or source, if the catalogue has one.

    The entry `recipe.<name>.<kind>.<part>` comes first. Without it, `recipe.<name>.<part>`
    serves, within the kind's frame `recipe.<kind>.<part>` if there is such a frame.
    """
    if find_entry(own := f"recipe.{name}.{kind}.{part}"):
        return message(own)
    if not find_entry(plain := f"recipe.{name}.{part}"):
        return None
    if find_entry(frame := f"recipe.{kind}.{part}"):
        return message(frame, method=message(plain))
    return message(plain)
