"""Opening a session: choosing its model and its scene."""

from deixis import schemas
from deixis.models.errors import InputError
from deixis.models.resolver.history import History
from deixis.schemas import Start
from deixis.service.catalog import OPEN_MODEL, is_labelled
from deixis.service.context import Context
from deixis.service.dialogs.dialog import Dialog
from deixis.service.engines import DialogEngine, ResolverEngine
from deixis.service.errors import Refusal
from deixis.service.inputs import scene_for
from deixis.service.stream.scorers import OpenScorer, Scorer, SteppingScorer
from deixis.service.stream.session import Session


def start_session(context: Context, event: Start, dialog: Dialog | None, utterance: int) -> Session:
    """`dialog` is the one that the event names, if it names one."""
    if event.model:
        engine = context.catalog.resolver(event.model)
    elif dialog:
        engine = context.catalog.resolver_for(dialog.engine)
    else:
        assert event.scene
        engine = _only_reader(context, event.scene)
    kind: type[Scorer] = SteppingScorer if isinstance(engine, ResolverEngine) else OpenScorer
    if dialog:
        scorer = kind.attached(engine, dialog)
    else:
        assert event.scene
        scorer = kind(engine, scene_for(engine.model, event.scene, context.settings))
    history = History(scorer.initial_state, context.settings.max_words)
    return Session(
        context, scorer, history, utterance if event.utterance is None else event.utterance, event.dialog
    )


def _only_reader(context: Context, scene: schemas.Scene) -> ResolverEngine | DialogEngine:
    """The one resolver whose domain fits. Labels go to the open model, unless one was trained on them."""
    has_labels, readers, verdicts = is_labelled(scene), [], []
    for name, resolver in context.catalog.resolvers.items():
        if has_labels and "label" not in resolver.model.domain.attribute_by_word:
            continue
        try:
            scene_for(resolver.model, scene, context.settings)
            readers.append(resolver)
            verdicts.append(f"{name} can read the scene")
        except InputError as error:
            verdicts.append(f"{name}: {error}")
    if has_labels and not readers:
        return context.catalog.resolver(OPEN_MODEL)
    if len(readers) != 1:
        verdicts.append(f"{OPEN_MODEL} reads any objects")
        raise Refusal("unknown_model" if readers else "bad_scene", f'give "model" ({"; ".join(verdicts)})')
    return readers[0]
