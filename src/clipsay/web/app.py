"""The routes."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, File, Form, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from starlette.exceptions import HTTPException

import clipsay
from clipsay.errors import ClipsayError, ModelError
from clipsay.outputs.lines import json_line
from clipsay.outputs.subtitles import subtitles
from clipsay.pipeline.model import Model
from clipsay.report.pages import render
from clipsay.results import Caption, Failure
from clipsay.web.desk import Desk, Question
from clipsay.web.door import Door, error_response
from clipsay.web.limits import Limits
from clipsay.web.uploads import UploadRoute
from clipsay.web.worker import Worker

Video = Annotated[UploadFile, File(description="The video file.")]
Start = Annotated[float | None, Form(description="Of the span, in seconds.")]
End = Start
Shots = Annotated[
    bool | None, Form(description="A caption for each shot. By default, for over a minute.")
]
Brief = Annotated[bool, Form(description="A short, plain sentence.")]
Detail = Annotated[bool, Form(description="A paragraph, with setting, light and camera motion.")]
Captions = Annotated[
    list[str], Form(max_length=100, description="What to check. Give it up to 100 times.")
]

_UNFRAMED = {"Content-Security-Policy": "frame-ancestors 'none'"}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"model": list[Caption | Failure], "description": "A list of the command's records."},
    400: {"description": "The form is malformed, or was cut off."},
    403: {"description": "A foreign Host or Origin."},
    408: {"description": "The upload stalled."},
    413: {"description": "The upload is over the limit."},
    422: {"description": "A field is missing or wrong, or the file is no readable video."},
    503: {"description": "The queue is full, or the server is stopping."},
    507: {"description": "There is no room for the upload."},
}

router = APIRouter(route_class=UploadRoute)


def create_app(model: Model, limits: Limits | None = None) -> FastAPI:
    """Load `model` with `cache=False`, or the cache keeps the features of every upload."""
    app = FastAPI(
        title="clipsay",
        version=clipsay.__version__,
        lifespan=_lifespan,
        docs_url=None,  # Both stock viewers load their scripts from other hosts.
        redoc_url=None,
        exception_handlers=dict.fromkeys(
            [HTTPException, RequestValidationError, ClipsayError], _explain
        ),
    )
    app.state.limits = limits or Limits()
    app.state.desk, app.state.worker = Desk(model), Worker()
    app.add_middleware(Door, app.state.limits)
    app.include_router(router)
    return app


@router.post("/caption", responses=_ANSWERS)
async def caption(
    request: Request,
    video: Video,
    shots: Shots = None,
    brief: Brief = False,
    detail: Detail = False,
    start: Start = None,
    end: End = None,
) -> Response:
    """Says what happens in a video."""
    return await _records(request, Question(_name(video), start, end, shots, brief, detail))


@router.post("/check", responses=_ANSWERS)
async def check(
    request: Request, video: Video, caption: Captions, start: Start = None, end: End = None
) -> Response:
    """Shows which words of a caption the video supports."""
    return await _records(request, Question(_name(video), start, end, captions=caption))


@router.get("/health", response_description="The status, the version, and whether it can check.")
async def health() -> dict[str, object]:
    """Answers at once, however full the queue is."""
    return {"status": "ok", "version": clipsay.__version__, "check": True}


@router.get("/", include_in_schema=False)
async def page(request: Request) -> Response:
    values = {"megabytes": request.app.state.limits.megabytes}
    html = render("page.html", ["cards.js", "page.js"], __package__, **values)
    return HTMLResponse(html, headers=_UNFRAMED)


@router.get("/docs", include_in_schema=False)
async def docs(request: Request) -> Response:
    values = {"api": request.app.openapi(), "url": request.base_url}
    return HTMLResponse(render("docs.html", [], __package__, **values))


@router.post("/cards", include_in_schema=False)
async def cards(
    request: Request,
    video: Video,
    caption: Annotated[str | None, Form()] = None,
    start: Start = None,
    end: End = None,
) -> Response:
    """For the page: a video's shots, or a checked caption, with frames and subtitles."""
    question = Question(_name(video), start, end, True, captions=[caption] if caption else ())
    job = partial(request.app.state.desk.illustrate, question)
    found = await request.app.state.worker.run(request, job)
    _require_a_caption(results := [result for result, _ in found])
    files = {"srt": subtitles(results, "srt"), "vtt": subtitles(results, "vtt")}
    return JSONResponse({"cards": [asdict(card) for _, card in found], "subtitles": files})


async def _records(request: Request, question: Question) -> Response:
    job = partial(request.app.state.desk.answer, question)
    _require_a_caption(results := await request.app.state.worker.run(request, job))
    return Response(f"[{', '.join(map(json_line, results))}]", media_type="application/json")


def _require_a_caption(results: Sequence[Caption | Failure]) -> None:
    failures = [result for result in results if isinstance(result, Failure)]
    if failures and len(failures) == len(results):
        raise HTTPException(422, failures[0].error)


def _name(video: UploadFile) -> str:
    return video.filename or "video"


async def _explain(request: Request, error: Exception) -> Response:
    """Every fault is one line, under the key that a failed record has."""
    if isinstance(error, RequestValidationError):
        faults = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        error = HTTPException(422, f"{faults} (expected a multipart form; see /docs)")
    elif not isinstance(error, HTTPException):
        error = HTTPException(500 if isinstance(error, ModelError) else 422, str(error))
    return error_response(error)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.desk.close()
    app.state.worker.close()
