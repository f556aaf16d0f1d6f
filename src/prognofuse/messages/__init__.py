"""Everything that Prognofuse says, as data that can be worded in English or Chinese."""

from prognofuse.messages.language import LANGUAGES, Label, Language, LanguageCode, label, printable
from prognofuse.messages.message import Fix, Message, Place, flag, message

__all__ = [
    "LANGUAGES",
    "Fix",
    "Label",
    "Language",
    "LanguageCode",
    "Message",
    "Place",
    "flag",
    "label",
    "message",
    "printable",
]
