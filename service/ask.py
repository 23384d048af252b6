"""`deixis ask`: a dialog on the command line, with no server and no store."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from deixis import schemas
from deixis.models.bundle import Bundle
from deixis.models.dialog.runner import DialogModel
from deixis.models.errors import InputError, SetupError
from deixis.models.runtime import Device
from deixis.models.scene import Scene
from deixis.models.text import normalise
from deixis.service.catalog import load_model
from deixis.service.dialogs.entries import Reply, reply_of
from deixis.service.inputs import parse_json, scene_for, validate
from deixis.service.settings import Settings

JSON_STARTS = (b"{", b"[")
BLANKS_AND_BYTE_ORDER_MARKS = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"


class Conversation:
    def __init__(self, model: DialogModel, scene: Scene, caption: str) -> None:
        self.model, self.state, self.turns = model, model.start(scene), 0
        if normalise(caption):
            [(self.state, _)] = model.step([self.state], [model.read(caption, caption=True)])

    def ask(self, question: str) -> Reply:
        [(state, answer)] = self.model.step([self.state], [self.model.read(question)])
        if not answer.declined:
            self.state, self.turns = state, self.turns + 1
        return {"question": question, **reply_of(answer, self.turns)}


def ask(
    file: Path, questions: list[str], caption: str, model_name: str, device: Device, as_json: bool
) -> None:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read {file}: {error.strerror}") from None
    model = load_model(DialogModel, Bundle.open(model_name), device)
    try:
        scene = _read(content, model)
    except InputError as error:
        raise SetupError(f"{file}: {error}") from None
    conversation = Conversation(model, scene, caption)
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


def _read(content: bytes, model: DialogModel) -> Scene:
    settings = Settings()
    if not content.lstrip(BLANKS_AND_BYTE_ORDER_MARKS).startswith(JSON_STARTS):
        return model.perception.perceive(content, settings.max_image_pixels)
    record = parse_json(content, settings)
    if isinstance(record, dict):
        record = record.get("scene", record)  # the body of POST /v1/dialogs will do too
    return scene_for(model, validate(schemas.Scene.model_validate, record), settings)


def _prompt(scene: Scene) -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` editing and history)
    for description in _descriptions(scene):
        print(f"  {description}", file=sys.stderr)
    print("Ask about the scene. Ctrl-D ends.", file=sys.stderr)
    with suppress(EOFError):
        while True:
            yield input("> ")
    print(file=sys.stderr)


def _descriptions(scene: Scene) -> Iterable[str]:
    for entry in scene.objects:
        values = (value for name, value in entry.items() if name != "id" and isinstance(value, str))
        yield f"{entry['id']}: {' '.join(values)}"


def _in_words(reply: Reply) -> str:
    """The answer, then a tab, so that `cut -f1` leaves the answers alone."""
    if reply["declined"]:
        return f"declined\t{reply['declined']['message']}"
    unknown = f"; unknown words: {', '.join(reply['unknown_words'])}" if reply["unknown_words"] else ""
    return f"{reply['answer']}\t({reply['confidence']:.0%}{unknown})"
