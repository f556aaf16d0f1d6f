"""Everything that Prognofuse says, as data that can be worded in English or Chinese."""

# ruff: noqa: F401 (this module only gathers names)

from prognofuse.messages.language import LANGUAGES, Label, Language, LanguageCode, label, printable
from prognofuse.messages.message import Fix, Message, Place, flag, message
