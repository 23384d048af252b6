"""Opening a session: choosing its resolver and its scene."""

from deixis import schemas
from deixis.models.errors import InputError
from deixis.schemas import Start
from deixis.service.context import Context
from deixis.service.dialogs.dialog import Dialog
from deixis.service.engines import ResolverEngine
from deixis.service.errors import Refusal
from deixis.service.inputs import scene_for
from deixis.service.stream.session import Session, no_words, reread


def start_session(context: Context, event: Start, dialog: Dialog | None, utterance: int) -> Session:
    """`dialog` is the one that the event names, if it names one."""
    resolver = context.catalog.resolver(event.model) if event.model else None
    if dialog:
        resolver = resolver or context.catalog.resolver_for(dialog.engine)
        scene = reread(dialog.scene, resolver)
    else:
        assert event.scene
        resolver = resolver or _only_reader(context, event.scene)
        scene = scene_for(resolver.model, event.scene, context.settings)
    history = no_words(resolver, context)
    utterance = utterance if event.utterance is None else event.utterance
    return Session(
        context, resolver, history, utterance, scene, resolver.model.encode_scene(scene), event.dialog
    )


async def look_up(context: Context, id: str) -> Dialog:
    async def leave_as_it_is(dialog: Dialog) -> tuple[Dialog, Dialog]:
        return dialog, dialog

    return await context.dialogs.change(id, leave_as_it_is)


def _only_reader(context: Context, scene: schemas.Scene) -> ResolverEngine:
    """With no model named, the one resolver whose domain fits the scene."""
    readers, verdicts = [], []
    for name, resolver in context.catalog.resolvers.items():
        try:
            scene_for(resolver.model, scene, context.settings)
            readers.append(resolver)
            verdicts.append(f"{name} can read the scene")
        except InputError as error:
            verdicts.append(f"{name}: {error}")
    if len(readers) != 1:
        raise Refusal("unknown_model" if readers else "bad_scene", f'give "model" ({"; ".join(verdicts)})')
    return readers[0]
