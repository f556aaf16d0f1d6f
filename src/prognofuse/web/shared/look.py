"""The look that the servers share: a stylesheet, an icon, the Chinese font and Jinja macros."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from starlette.staticfiles import StaticFiles

TEMPLATES = Path(__file__).parent / "templates"
FONT = "/shared/chinese.ttf"


def serve_look(app: FastAPI) -> None:
    """Serve `/shared/look.css`, `/shared/icon.svg` and the font that the stylesheet names."""

    @app.get(FONT, include_in_schema=False)
    def chinese_font(rare: bool = False) -> FileResponse:
        from prognofuse.drawing import fonts  # It loads HarfBuzz.

        return FileResponse(
            fonts.path_of(fonts.RARE if rare else fonts.COMMON), media_type="font/ttf"
        )

    app.mount("/shared", StaticFiles(directory=Path(__file__).parent / "static"))
