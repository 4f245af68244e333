"""The page, and the routes that only it uses."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from functools import partial
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Form, HTTPException, Request, UploadFile
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from pydantic import AfterValidator, BaseModel, Json
from starlette.requests import ClientDisconnect

from clipsay.errors import ClipsayError
from clipsay.models.config import Style
from clipsay.outputs.formats import Context, format_named
from clipsay.outputs.subtitles import subtitles
from clipsay.report.pages import render
from clipsay.results import Caption, Failure
from clipsay.suffixes import VIDEO_SUFFIX
from clipsay.web.service import Update, Upload
from clipsay.web.uploads import UploadRoute

JSON_ROUTES = "/page/check", "/page/download"
_SCRIPTS = "cards.js", "requests.js", "player.js", "page.js"
_UNFRAMED = {"Content-Security-Policy": "frame-ancestors 'none'"}

Text = Annotated[str, Form()]
Seconds = Annotated[float | None, Form()]
# Pydantic's own time zones have other names than those that the command writes.
Date = Annotated[datetime, AfterValidator(lambda when: datetime.fromisoformat(str(when)))]

router = APIRouter(route_class=UploadRoute, include_in_schema=False)


class Captioned(BaseModel):
    """A video's results, as the page sends them back."""

    records: list[Caption | Failure]
    duration: float | None = None
    recorded: Date | None = None


@router.get("/")
async def page(request: Request) -> Response:
    state = request.app.state
    html = render(
        "page.html",
        _SCRIPTS,
        __package__,
        limits=state.limits,
        keeps=state.service.checks_own_features,
        writes_detail=state.service.model.folder.config.network.writes_detail,
        video_suffix=VIDEO_SUFFIX.pattern.replace(r"\Z", "$"),
        api=request.app.openapi(),
        url=request.base_url,
    )
    return HTMLResponse(html, headers=_UNFRAMED)


@router.get("/docs")
async def docs(request: Request) -> Response:
    values = {"api": request.app.openapi(), "url": request.base_url}
    return HTMLResponse(render("docs.html", [], __package__, **values))


@router.post("/page/captions")
async def captions(
    request: Request,
    video: UploadFile,
    name: Text,
    length: Annotated[Style, Form()],
    previous: Annotated[Json[Caption] | None, Form()] = None,
    key: Annotated[str | None, Form()] = None,
) -> Response:
    """A line of JSON for each shot as it is captioned, and then one with `done` or `error`.

    To continue a video, give the last line's record as `previous`, and its `key`.
    """
    state = request.app.state
    upload = Upload(request.state.upload, name, previous.end if previous else None)
    style = state.service.model.options(brief=length == "brief", detail=length == "detail").style
    key = (key or secrets.token_urlsafe()) if state.service.checks_own_features else None
    its_shots = state.recent.get(key, previous.start, previous.end) if previous else []

    async def events() -> AsyncIterator[dict[str, object]]:
        try:
            with state.service.own_decoder() as decoder:
                updates = state.service.caption_shots(upload, style, decoder, previous, its_shots)
                async for update in state.worker.each(request, updates, decoder.close):
                    if key:
                        state.recent.add(key, update.shot)
                    yield _event(update) | {"key": key}
        except ClipsayError as error:
            yield {"error": upload.named(str(error))}
        else:
            yield {"done": True}

    async def lines() -> AsyncIterator[str]:
        with suppress(ClientDisconnect):
            async for event in events():
                yield f"{json.dumps(event)}\n"

    unbuffered = {"X-Accel-Buffering": "no"}  # Or nginx would hold the lines back.
    return StreamingResponse(lines(), headers=unbuffered, media_type="application/x-ndjson")


@router.post("/page/check")
async def check(
    request: Request,
    key: Annotated[str, Body()],
    caption: Annotated[str, Body()],
    start: Annotated[float, Body()],
    end: Annotated[float, Body()],
) -> Response:
    state = request.app.state
    if not (shots := state.recent.get(key, start, end)):
        raise HTTPException(HTTPStatus.GONE, "the server no longer has this video")
    card = await state.worker.run(request, partial(state.service.check_shots, shots, caption))
    return JSONResponse(asdict(card))


@router.post("/page/check-upload")
async def check_upload(
    request: Request,
    video: UploadFile,
    name: Text,
    caption: Text,
    start: Seconds = None,
    end: Seconds = None,
) -> Response:
    state, upload = request.app.state, Upload(request.state.upload, name, start, end)
    with state.service.own_decoder() as decoder:
        job = partial(state.service.check_upload, upload, caption, decoder)
        card = await state.worker.run(request, lambda _: job(), state.service.model.close)
    return JSONResponse(asdict(card))


@router.post("/page/download")
def download(
    format: Annotated[Literal["csv", "json", "srt", "vtt"], Body()],
    videos: Annotated[list[Captioned], Body()],
) -> Response:
    """The page holds the records, so a download does not depend on what the server has kept."""
    if format == "srt" or format == "vtt":
        text = subtitles([record for video in videos for record in video.records], format)
    else:
        layout = format_named(format).lines
        assert layout
        lines = [
            layout.line(record, Context(True, video.duration, video.recorded)) or ""
            for video in videos
            for record in video.records
        ]
        rows = (layout.piece(line, is_first=not at) for at, line in enumerate(lines))
        text = layout.head + "".join(rows) + layout.ending(is_empty=not lines)
    return Response(text, media_type="application/octet-stream")


def _event(update: Update) -> dict[str, object]:
    length, recorded = update.recording
    return {
        "card": asdict(update.card),
        "record": update.caption.as_dict(),
        "extends": update.extends,
        "duration": length,
        "recorded": recorded and recorded.isoformat(),
    }
