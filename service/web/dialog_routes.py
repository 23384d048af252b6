"""The routes under /v1/dialogs."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response

from deixis import schemas
from deixis.models.open_en.runner import OpenModel
from deixis.service import metrics
from deixis.service.catalog import model_for
from deixis.service.context import Context
from deixis.service.dialogs.dialog import Dialog
from deixis.service.dialogs.entries import StoredScene
from deixis.service.errors import Refusal
from deixis.service.inputs import check_length, scene_for
from deixis.service.settings import Settings
from deixis.service.threads import run_by_size
from deixis.service.web.body import client_of, header, idempotency_key, read_body, read_json
from deixis.service.web.replies import ERROR_RESPONSES, JsonReply, takes
from deixis.service.web.upload import FORM, FRAME_FORM, Frame, read_frame, read_upload

Received = TypeVar("Received")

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
        upload = await _receive(read_upload, request, held)
        fields, client = upload.fields, client_of(request)
        check_length(fields.caption or "", context.settings)
        if fields.scene is None:
            model, scene = await context.images.see(fields.model, upload.image or b"", fields.labels, client)
        else:
            model, size = context.catalog.dialog(model_for(fields)).model, request.scope["body_size"]
            scene = await run_by_size(size, scene_for, model, fields.scene, context.settings)
            if not scene.objects and not isinstance(model, OpenModel):
                raise Refusal("bad_scene", f"a dialog of {model.name} starts with at least one object")
        digest = await run_by_size(request.scope["body_size"] // 64, upload.digest) if key else None
    record = await context.dialogs.create(
        context.catalog.dialog(model.name), scene, fields.caption, key, digest
    )
    location = {"Location": f"{context.settings.prefix}/v1/dialogs/{record.id}"}
    return JsonReply(_summary(record.id, model.name, record.scene, record.expires_at), 201, location)


@router.post(
    "/v1/dialogs/{id}/turns",
    response_model=schemas.TurnReply,
    openapi_extra=takes(schemas.Question, idempotent=True),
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
    "/v1/dialogs/{id}/scene",
    response_model=schemas.DialogCreated,
    openapi_extra=takes(schemas.Scene, schemas.NewFrame, form_data=FRAME_FORM),
)
async def change_scene(request: Request, id: str) -> Response:
    """Send the next scene or image. What was said of an id stays with it; missing ids are tracked."""
    context: Context = request.scope["context"]
    await context.frames.submit(None)
    with ExitStack() as held:
        given = await _receive(read_frame, request, held)
        scene = await _see_frame(given, id, request) if isinstance(given, Frame) else given

    async def propose(dialog: Dialog) -> tuple[Dialog, dict[str, Any]]:
        dialog = await dialog.change_scene(scene, request.scope["body_size"], context.settings)
        model, expires_at = dialog.engine.model, context.dialogs.next_expiry()
        return dialog, _summary(id, model.name, model.perception.store(dialog.scene), expires_at)

    return JsonReply(await context.dialogs.change(id, propose))


@router.get("/v1/dialogs/{id}", response_model=schemas.DialogRecord)
async def read_dialog(request: Request, id: str) -> Response:
    """The scene as it is now, and every turn with the answer that it was given."""
    context: Context = request.scope["context"]
    record = await context.dialogs.read(id)
    summary = _summary(id, record.opening["model"], record.scene, record.expires_at)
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


async def _see_frame(frame: Frame, id: str, request: Request) -> schemas.Scene:
    """The dialog is not held meanwhile, so its turns do not wait for the detector."""
    context: Context = request.scope["context"]
    dialog = await context.dialogs.look_up(id)
    model = dialog.engine.model
    labels = frame.labels or model.perception.store(dialog.scene).get("labels")
    if labels and len(labels) > schemas.MAX_LABELS:
        raise Refusal("bad_request", f'give at most {schemas.MAX_LABELS} "labels"; the last scene has more')
    return schemas.Scene(
        **await context.images.see_frame(model.name, frame.image, labels, client_of(request))
    )


async def _receive(
    read: Callable[[bytes, str, Settings], Received], request: Request, held: ExitStack
) -> Received:
    """A body takes a slot in `held` once it has grown large, so a silent client takes none."""
    context: Context = request.scope["context"]
    settings, large = context.settings, False

    def on_growth(size: int) -> None:
        nonlocal large
        if size > settings.max_body_bytes and not large:
            held.enter_context(context.large_uploads.take(client_of(request)))
            large = True

    body = await read_body(request, settings.max_upload_bytes, on_growth)
    return await run_by_size(len(body), read, body, header(request, b"content-type"), settings)


def _summary(id: str, model: str, scene: StoredScene, expires_at: float) -> dict[str, Any]:
    shown: StoredScene = {key: scene[key] for key in ("objects", "width", "height", "labels") if key in scene}
    return {"id": id, "model": model, **shown, "expires_at": datetime.fromtimestamp(expires_at, UTC)}
