"""The app, and its documented routes."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, File, Form, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

import clipsay
from clipsay.errors import ClipsayError, ModelError
from clipsay.outputs.lines import json_line
from clipsay.pipeline.model import Model
from clipsay.results import Caption, Failure
from clipsay.web import page
from clipsay.web.admission import RequestLimits, error_response
from clipsay.web.limits import Limits
from clipsay.web.memory import RecentShots
from clipsay.web.service import CaptionService, Upload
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
            [HTTPException, RequestValidationError, ClipsayError, ClientDisconnect], _explain
        ),
    )
    app.state.limits = limits = limits or Limits()
    app.state.service, app.state.worker = CaptionService(model), Worker()
    app.state.recent = RecentShots(limits)
    app.add_middleware(RequestLimits, limits, page.JSON_ROUTES)
    app.include_router(router)
    app.include_router(page.router)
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
    upload = _upload(request, video, start, end)
    return await _records(request, lambda service: service.caption(upload, shots, brief, detail))


@router.post("/check", responses=_ANSWERS)
async def check(
    request: Request, video: Video, caption: Captions, start: Start = None, end: End = None
) -> Response:
    """Shows which words of a caption the video supports."""
    upload = _upload(request, video, start, end)
    return await _records(request, lambda service: service.check(upload, caption))


@router.get("/health", response_description="The status, the version, and whether it can check.")
async def health() -> dict[str, object]:
    """Answers at once, however full the queue is."""
    return {"status": "ok", "version": clipsay.__version__, "check": True}


def _upload(request: Request, video: UploadFile, start: float | None, end: float | None) -> Upload:
    return Upload(request.state.upload, video.filename or "video", start, end)


async def _records(
    request: Request, job: Callable[[CaptionService], list[Caption | Failure]]
) -> Response:
    service = request.app.state.service
    results = await request.app.state.worker.run(
        request, lambda _: job(service), service.model.close
    )
    failures = [result for result in results if isinstance(result, Failure)]
    if failures and len(failures) == len(results):
        raise HTTPException(422, failures[0].error)
    return Response(f"[{', '.join(map(json_line, results))}]", media_type="application/json")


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
    app.state.service.close()
    app.state.worker.close()
