"""Users' text is withheld by its type, so a new section of the results needs no code for it."""

from typing import Annotated, get_args, get_origin, get_type_hints

from pydantic import JsonValue

from prognofuse.messages import Message, message
from prognofuse.results import model_card, schema
from prognofuse.results.schema import audit
from prognofuse.results.schema.base import OwnText, Part, UserMessage, UserText, UserValues


def untyped_text(hint):
    if get_origin(hint) is Annotated:
        return False
    return hint in (str, JsonValue, Message) or any(map(untyped_text, get_args(hint)))


def fields_with_untyped_text(part):
    hints = get_type_hints(part, include_extras=True)
    return [f"{part.__name__}.{name}" for name in part.model_fields if untyped_text(hints[name])]


def test_every_stored_text_says_whose_it_is():
    modules = (schema, audit, model_card)
    parts = {
        p for m in modules for p in vars(m).values() if isinstance(p, type) and issubclass(p, Part)
    }
    assert len(parts) > 50
    assert [name for part in parts for name in fields_with_untyped_text(part)] == []

    class Careless(Part):
        levels: dict[OwnText, list[str | None]]

    assert fields_with_untyped_text(Careless) == ["Careless.levels"]


def test_a_new_section_is_withheld_without_being_listed_anywhere():
    class Group(Part):
        level: UserText | None
        code: OwnText

    class Section(Part):
        groups: dict[UserText, list[Group]]
        details: UserValues
        said: UserMessage

    def section(text):
        return Section(
            groups={text: [Group(level=text, code="remark"), Group(level="II", code="x")]},
            details={"levels": [text, 2]},
            said=message("told.names", names=[text]),
        )

    assert section("remark").withholding({"remark": "•••1"}) == section("•••1")
