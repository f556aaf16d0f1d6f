"""The calculator's addresses."""

import asyncio
import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.staticfiles import StaticFiles

from prognofuse import __version__
from prognofuse.errors import InputError
from prognofuse.report import font
from prognofuse.scoring.risks_file import risks_bytes
from prognofuse.tables import Upload
from prognofuse.web.calculator import schema
from prognofuse.web.calculator.answers import Calculator, UnreadableValues, table_risks
from prognofuse.web.calculator.reference import render_reference
from prognofuse.web.shared.access import Access
from prognofuse.web.shared.guard import Guard, refusal

T = TypeVar("T")
_STATIC = Path(__file__).parent / "static"
_MOST_FILES = 100
_MEDIA = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_FILES = {
    "type": "array",
    "items": {"type": "string", "format": "binary"},
    "description": "Tables in any format that `prognofuse predict` reads, joined by patient id.",
}
_FORM = {"schema": {"type": "object", "properties": {"files": _FILES}, "required": ["files"]}}
_TAKES_FILES = {"requestBody": {"required": True, "content": {"multipart/form-data": _FORM}}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": schema.Problem, "description": text}
    for status, text in {
        400: "The Host header does not name this server.",
        401: "The token is missing or wrong.",
        413: "The request is over the size limit.",
        422: "The values or tables cannot be read.",
    }.items()
}


def create_app(calculator: Calculator, access: Access, max_bytes: int) -> FastAPI:
    """The page, the API and its documentation, behind the guard."""
    app = FastAPI(
        title="Prognofuse risk calculator",
        version=__version__,
        description="Risks from one saved model, for research use only. Nothing is stored.",
        openapi_url=None,  # With it come FastAPI's own pages, which load scripts from elsewhere.
        # Its telemetry would hand rejected values to any collector that the environment names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guard, access=access, max_bytes=max_bytes)
    description = calculator.describe(max_bytes)
    app.include_router(_api(calculator, description), prefix="/api", responses=_REFUSALS)
    # Windows's registry can call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))

    document = app.openapi()
    if access.token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    reference = render_reference(document, description)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        return JSONResponse(document)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return HTMLResponse(reference)

    @app.get("/chinese.ttf", include_in_schema=False)
    def chinese_font(rare: bool = False) -> Response:
        return FileResponse(font.PARTS[font.RARE if rare else font.COMMON], media_type="font/ttf")

    @app.exception_handler(InputError)
    def bad_input(request: Request, error: InputError) -> Response:
        inputs = error.inputs if isinstance(error, UnreadableValues) else []
        return refusal(422, str(error), inputs=inputs)

    @app.exception_handler(RequestValidationError)
    def bad_request(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        place, cause = [str(part) for part in first["loc"]], first["msg"]
        if place[:2] == ["body", "values"] and len(place) > 2:
            place, cause = place[:3], "Give a finite number, a short text or null"
        elif place == ["body"]:
            cause = "Send a JSON object, with the header Content-Type: application/json"
        return refusal(422, f"{'.'.join(place)}: {cause}.\nSee /docs for the request's form.")

    return app


class _MemoryParser(MultiPartParser):
    spool_max_size = 0  # Never move a large file to disk, as FastAPI's UploadFile would.


async def _uploads(request: Request) -> list[Upload]:
    cure = "Send the tables as multipart/form-data, as in curl -F files=@patients.csv"
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError(f"The request holds no file.\n{cure}")
    try:
        form = await _MemoryParser(request.headers, request.stream(), max_files=_MOST_FILES).parse()
    except MultiPartException as error:
        raise InputError(f"{error.message}\n{cure}") from None
    files = []
    for name, part in form.multi_items():
        if not isinstance(part, UploadFile):
            raise InputError(
                f'The part "{name}" is not a file.\nOptions go in the address, as in ?encoding=gbk'
            )
        files.append(Upload(part.filename or "table.csv", await part.read()))
    return files


def _api(calculator: Calculator, description: schema.ModelDescription) -> APIRouter:
    api, reading = APIRouter(), asyncio.Lock()

    async def in_turn(work: Callable[[], T]) -> T:
        """Read one upload at a time, to bound memory, while single patients are still answered."""
        async with reading:
            return await run_in_threadpool(work)

    @api.get("/model", summary="Describe the model")
    def model() -> schema.ModelDescription:
        """Its inputs with their choices and training ranges, and its validated performance."""
        return description

    @api.post("/predict", summary="Score one patient")
    def predict(patient: schema.Patient) -> schema.Prediction:
        """The risks, what raised and lowered them, and the inputs that call for care."""
        return calculator.predict(patient)

    @api.post(
        "/table",
        summary="Score tables of patients",
        response_model=schema.TableRisks,
        responses={200: {"content": {media: {} for media in _MEDIA.values()}}},
        openapi_extra=_TAKES_FILES,
    )
    async def table(
        files: Annotated[list[Upload], Depends(_uploads)],
        query: Annotated[schema.TableQuery, Query()],
    ) -> Response:
        """The same risks as `prognofuse predict` gives for these files."""

        def answer() -> Response:
            scores = calculator.score_tables(files, query)
            if query.format == "json":
                return Response(table_risks(scores).model_dump_json(), 200, {}, "application/json")
            saved = {"Content-Disposition": f'attachment; filename="risks.{query.format}"'}
            return Response(risks_bytes(scores, query.format), 200, saved, _MEDIA[query.format])

        return await in_turn(answer)

    @api.post("/values", summary="Read one patient from tables", openapi_extra=_TAKES_FILES)
    async def values(
        files: Annotated[list[Upload], Depends(_uploads)],
        query: Annotated[schema.ValuesQuery, Query()],
    ) -> schema.TableValues:
        """For a view that is too wide to type, or to explain one patient of many."""
        return await in_turn(lambda: calculator.table_values(files, query))

    return api
