"""The document as one HTML page that needs no other file."""

import re
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from prognofuse.drawing import fonts
from prognofuse.drawing.picture import Picture
from prognofuse.messages import printable
from prognofuse.report.document import Document, Figure
from prognofuse.report.figures.style import HALF
from prognofuse.templates import templates_in

ASSETS = Path(__file__).parents[1] / "assets"
_FONT_SLOT = "<!-- font -->"  # Users' text is escaped, so it cannot imitate this.


def _data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode('ascii')}"


def to_html(document: Document, pictures: Mapping[Figure, Picture]) -> str:
    say = document.language
    return render_page("page.html", document=document, say=say, pictures=pictures, half=HALF)


def render_page(template: str, **values: object) -> str:
    """A template of `assets`, with the Chinese characters that it uses embedded."""
    environment = templates_in(ASSETS)
    environment.filters["data_uri"] = _data_uri
    # Where a narrow cell may break: a name after _ or /, a number before its interval.
    environment.filters["name_parts"] = re.compile("(?<=[_/])").split
    environment.filters["number_parts"] = re.compile(r" (?=[(\[±])").split
    environment.filters["kind"] = lambda block: type(block).__name__
    page = printable(environment.get_template(template).render(**values))
    sources = (_data_uri(glyphs, "font/ttf") for glyphs in fonts.web_fonts(page))
    faces = "".join(f'@font-face{{font-family:"{fonts.FAMILY}";src:url({s})}}' for s in sources)
    return page.replace(_FONT_SLOT, f"<style>{faces}</style>" if faces else "")
