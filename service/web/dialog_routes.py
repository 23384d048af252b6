"""The routes under /v1/dialogs."""

import asyncio
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response

from deixis import schemas
from deixis.service import metrics
from deixis.service.catalog import model_for
from deixis.service.context import Context
from deixis.service.dialogs.dialog import Dialog
from deixis.service.errors import Refusal
from deixis.service.inputs import check_length, scene_for
from deixis.service.threads import run_by_size
from deixis.service.web.body import client_of, header, idempotency_key, read_body, read_json
from deixis.service.web.replies import ERROR_RESPONSES, JsonReply, takes
from deixis.service.web.upload import FORM, Upload, read_upload

TURNS_ROUTE = "/v1/dialogs/{id}/turns"
SMALL_BODY_BYTES = 1 << 14

router = APIRouter(tags=["dialogs"], responses=ERROR_RESPONSES)


@router.post(
    "/v1/dialogs",
    status_code=201,
    response_model=schemas.DialogCreated,
    openapi_extra=takes(schemas.NewDialog, idempotent=True, form_data=FORM),
)
async def create_dialog(request: Request) -> Response:
    """Start a dialog about a scene or an image."""
    context: Context = request.scope["context"]
    key = idempotency_key(request)
    with ExitStack() as held:
        upload = await _receive_upload(request, context, held)
        fields, engine = upload.fields, context.catalog.dialog(model_for(upload.fields))
        check_length(fields.caption or "", context.settings)
        if fields.scene is None:
            scene = await context.images.perceive(engine.model, upload.image or b"", client_of(request))
        else:
            size = request.scope["body_size"]
            scene = await run_by_size(size, scene_for, engine.model, fields.scene, context.settings)
            if not scene.objects:
                raise Refusal("bad_scene", "a dialog starts with at least one object")
    record = await context.dialogs.create(
        engine, scene, fields.caption, key, upload.digest() if key else None
    )
    location = {"Location": f"{context.settings.prefix}/v1/dialogs/{record.id}"}
    return JsonReply(_summary(record.id, engine.model.name, record.objects, record.expires_at), 201, location)


@router.post(
    TURNS_ROUTE, response_model=schemas.TurnReply, openapi_extra=takes(schemas.Question, idempotent=True)
)
async def ask_question(request: Request, id: str) -> Response:
    """Ask a question, which may lean on earlier turns."""
    context: Context = request.scope["context"]
    key = idempotency_key(request)
    question = (await read_json(request, schemas.Question, context.settings)).question
    check_length(question, context.settings)
    reply = await context.dialogs.change(id, lambda dialog: dialog.ask(question, key))
    if reply["declined"]:
        metrics.DECLINES.labels(reply["declined"]["code"]).inc()
    return JsonReply(reply)


@router.put(
    "/v1/dialogs/{id}/scene", response_model=schemas.DialogCreated, openapi_extra=takes(schemas.Scene)
)
async def change_scene(request: Request, id: str) -> Response:
    """Replace the scene. What was said of an id stays with it; missing ids are tracked."""
    context: Context = request.scope["context"]
    given = await read_json(request, schemas.Scene, context.settings)

    async def propose(dialog: Dialog) -> tuple[Dialog, dict[str, Any]]:
        dialog = await dialog.change_scene(given, request.scope["body_size"], context.settings)
        name, expires_at = dialog.engine.model.name, context.dialogs.next_expiry()
        return dialog, _summary(id, name, dialog.scene.objects, expires_at)

    return JsonReply(await context.dialogs.change(id, propose))


@router.get("/v1/dialogs/{id}", response_model=schemas.DialogRecord)
async def read_dialog(request: Request, id: str) -> Response:
    """The scene as it is now, and every turn with the answer that it was given."""
    context: Context = request.scope["context"]
    record = await context.dialogs.read(id)
    summary = _summary(id, record.opening["model"], record.objects, record.expires_at)
    return JsonReply(summary | {"caption": record.opening["caption"], "turns": record.turns})


@router.delete("/v1/dialogs/{id}/turns/{n}", status_code=204)
async def undo_turn(request: Request, id: str, n: int) -> None:
    """Undo turn n, if it is the last."""
    context: Context = request.scope["context"]
    await context.dialogs.change(id, lambda dialog: dialog.undo(n))


@router.delete("/v1/dialogs/{id}", status_code=204)
async def delete_dialog(request: Request, id: str) -> None:
    context: Context = request.scope["context"]
    await context.dialogs.delete(id)


async def _receive_upload(request: Request, context: Context, held: ExitStack) -> Upload:
    """A body takes a slot in `held` once it has grown large, so a silent client takes none."""
    settings, large = context.settings, False

    def on_growth(size: int) -> None:
        nonlocal large
        if size > settings.max_body_bytes and not large:
            held.enter_context(context.large_uploads.take(client_of(request)))
            large = True

    body = await read_body(request, settings.max_upload_bytes, on_growth)
    content_type = header(request, b"content-type")
    if len(body) < SMALL_BODY_BYTES:
        return read_upload(body, content_type, settings)
    return await asyncio.to_thread(read_upload, body, content_type, settings)


def _summary(id: str, model: str, objects: list[dict[str, Any]], expires_at: float) -> dict[str, Any]:
    return {
        "id": id,
        "model": model,
        "objects": objects,
        "expires_at": datetime.fromtimestamp(expires_at, UTC),
    }
