"""`deixis ask`: a dialog on the command line, with no server and no store."""

import asyncio
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import orjson

from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.dialog.model import AnyScene, DialogModel
from deixis.models.errors import InputError, SetupError
from deixis.models.runtime import Device
from deixis.models.text import normalise
from deixis.service.catalog import load_model, model_for
from deixis.service.dialogs.entries import Reply, reply_of
from deixis.service.images import Images
from deixis.service.inputs import check_length, is_binary, parse_json, scene_for
from deixis.service.settings import Settings
from deixis.service.web.upload import Upload, check_upload, split_labels


class Conversation:
    def __init__(self, model: DialogModel, scene: AnyScene, caption: str) -> None:
        self.model, self.state, self.turns = model, model.start(scene), 0
        self.open_question: Sequence[str] = ()
        if normalise(caption):
            [(self.state, _)] = model.step([self.state], [model.read(caption, caption=True)])

    def ask(self, question: str) -> Reply:
        [(state, answer)] = self.model.step(
            [self.state], [self.model.read(question, settles=self.open_question)]
        )
        self.open_question = answer.open_question(self.open_question, question)
        if not answer.declined:
            self.state, self.turns = state, self.turns + 1
        return {"question": question, **reply_of(answer, self.turns)}


def ask(
    file: Path,
    questions: list[str],
    caption: str | None,
    model_name: str | None,
    device: Device,
    as_json: bool,
    labels: Sequence[str] = (),
    photo_weights: Path | None = None,
) -> None:
    """`caption`, `model_name` and `labels` take the place of the file's own."""
    settings = Settings(photo_weights=photo_weights)

    @cache
    def load(name: str) -> DialogModel:
        return load_model(open_dialog_model, Bundle.open(name), device)

    try:
        fields, image = _read(file, {"labels": split_labels(labels)} if labels else {}, settings)
        if fields.scene is None:
            seeing = Images(settings, load, device).see(
                model_name or fields.model, image or b"", fields.labels, ""
            )
            model, scene = asyncio.run(seeing)
        else:
            model = load(model_name or model_for(fields))
            scene = scene_for(model, fields.scene, settings)
        check_length(fields.caption or "", settings)
    except InputError as error:
        raise SetupError(f"{file}: {error}") from None
    conversation = Conversation(model, scene, (fields.caption or "") if caption is None else caption)
    interactive = not questions and sys.stdin.isatty()
    piped = (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)
    for question in questions or filter(str.strip, _prompt(scene) if interactive else piped):
        try:
            reply = conversation.ask(question.encode(errors="replace").decode().strip())
        except InputError as error:
            if not interactive:
                raise
            print(error, file=sys.stderr)
        else:
            print(orjson.dumps(reply).decode() if as_json else _in_words(reply), flush=True)


def _read(file: Path, options: dict[str, list[str]], settings: Settings) -> Upload:
    """An image, a scene, or the body of POST /v1/dialogs."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read {file}: {error.strerror}") from None
    if is_binary(content):
        return check_upload(options, content)
    body = parse_json(content, settings)
    if isinstance(body, dict) and "objects" in body:
        body = {"scene": body, "caption": body.get("caption")}
    return check_upload(body | options if isinstance(body, dict) else body)


def _prompt(scene: AnyScene) -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` editing and history)
    for description in _descriptions(scene):
        print(f"  {description}", file=sys.stderr)
    print("Ask about the scene. Ctrl-D ends.", file=sys.stderr)
    with suppress(EOFError):
        while True:
            yield input("> ")
    print(file=sys.stderr)


def _descriptions(scene: AnyScene) -> Iterable[str]:
    for entry in scene.objects:
        values = (
            f"{max(value, key=value.__getitem__)}?" if isinstance(value, dict) else value
            for name, value in entry.items()
            if name != "id" and isinstance(value, str | dict)
        )
        yield f"{entry['id']}: {' '.join(values)}"


def _in_words(reply: Reply) -> str:
    """The answer, then a tab, so that `cut -f1` leaves the answers alone."""
    if reply["declined"]:
        asks_back = reply["declined"]["candidates"]
        return f"declined\t{reply['text'] if asks_back else reply['declined']['message']}"
    if reply["answer"] is None:
        return f"{', '.join(reply['targets']) or 'nothing'}\t{reply['text']}"
    unknown = f"; unknown words: {', '.join(reply['unknown_words'])}" if reply["unknown_words"] else ""
    return f"{reply['answer']}\t({reply['confidence']:.0%}{unknown})"
