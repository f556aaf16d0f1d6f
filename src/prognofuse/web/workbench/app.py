"""The workbench's application: its screens, behind the guard."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from prognofuse.errors import InputError, told_by
from prognofuse.files import MAX_BYTES
from prognofuse.messages import LanguageCode, Message, message
from prognofuse.web.shared import look
from prognofuse.web.shared.access import Access
from prognofuse.web.shared.server import bare_app
from prognofuse.web.workbench import actions, screens
from prognofuse.web.workbench.guard import ASSETS, WorkbenchGuard
from prognofuse.web.workbench.keys import Keys
from prognofuse.web.workbench.pages import Pages
from prognofuse.web.workbench.visit import visit_of
from prognofuse.web.workbench.workspace import Workspace


def create_app(
    folder: Path, keys: Keys, language: LanguageCode | None = None, max_bytes: int = MAX_BYTES
) -> FastAPI:
    """The workbench on a folder of studies. `language` takes precedence over the browser's."""
    app = bare_app(redirect_slashes=False)
    app.state.workspace = workspace = Workspace(folder, keys.prefix)
    app.state.pages, app.state.language = Pages(workspace), language
    app.state.quit = lambda: None  # Whoever runs the server says how.
    app.add_middleware(_LateScreens, owner=app)
    access = Access(token=keys.token)
    app.add_middleware(WorkbenchGuard, access=access, max_bytes=max_bytes, keys=keys)
    app.include_router(actions.router)
    app.include_router(screens.router_of(screens.FIRST))
    look.serve_look(app)
    app.mount("/static/screens", _Assets(directory=screens.HOME))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in (InputError, OSError, MemoryError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    visit = visit_of(request)
    match error:
        case HTTPException(detail=Message() as problem):
            return visit.refuse([problem], error.status_code)
        case HTTPException(__cause__=OSError() | MemoryError() as cause):  # In reading a form.
            return visit.refuse(told_by(cause))
        case HTTPException(status_code=404):
            return visit.refuse([message("workbench.not_found")], 404)
        case HTTPException() | RequestValidationError():
            status = getattr(error, "status_code", 400)
            return visit.refuse([message("workbench.bad_request")], status)
    return visit.refuse(told_by(error))


class _Assets(StaticFiles):
    """A screen's folder also holds its code and templates."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if not path.endswith((".css", ".js", ".svg")):
            raise HTTPException(404)
        return await super().get_response(path, scope)


@dataclass
class _LateScreens:
    """Middleware that imports the other screens, and their libraries, behind the first page."""

    app: ASGIApp
    owner: FastAPI
    _loaded: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._loaded or scope["type"] != "http":
            return await self.app(scope, receive, send)
        path = scope["path"]
        if not (path == "/" or path.startswith(ASSETS)):
            await run_in_threadpool(self._load)
        await self.app(scope, receive, send)
        if path == "/" and not self._lock.locked():
            threading.Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        with self._lock:
            if not self._loaded:
                later = [screens.router_of(x) for x in screens.names() if x != screens.FIRST]
                for router in later:
                    self.owner.include_router(router)
                self._loaded = True
