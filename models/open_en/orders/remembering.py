"""What an order leaves in the conversation's memory."""

from collections.abc import Iterable

import numpy as np

from deixis.models.open_en.geometry import Array
from deixis.models.open_en.memory import Memory, Task, updated
from deixis.models.open_en.orders.following import Plan
from deixis.models.open_en.orders.grounding import noun_of
from deixis.models.open_en.scene import OpenScene

MAX_REJECTED = 16
AHEAD = 1.2  # the least ratio to the next score, for a leader to be more than the first of equals


def memory_after(scene: OpenScene, old: Memory, plan: Plan, turn: int) -> Memory:
    def ids(indices: Iterable[int]) -> tuple[str, ...]:
        return tuple([scene.ids[index] for index in indices])

    main, place, subject = plan.main, plan.main.place, plan.main.clause.meaning.subject
    targets, places = ids(main.target.chosen), ids(place.chosen if place else ())
    candidates = ids(main.target.candidates or (place.candidates if place and targets else ()))
    rejected = (*old.task.rejected, *old.task.targets) if plan.is_correction and old.task else ()
    task = Task(
        main.clause.action,
        targets,
        main.relation,
        next(iter(places), None),
        candidates,
        rejected[-MAX_REJECTED:],
        noun_of(subject) if subject else None,
        _leader(scene, main.target.scores),
    )
    stated = [*plan.stated, *((id, scene.noun) for id in targets if scene.noun)]  # the reply names it
    new_places = () if old.task and plan.is_correction and old.task.place in places else places
    one = targets[0] if len(targets) == 1 else None
    group = targets if len(targets) > 1 else candidates if not targets else None
    return Memory(
        it=one,
        them=group or (old.them if one in (old.them or ()) else None),
        found=targets or candidates,
        turn=turn,
        known=updated(old.known, stated, turn),
        touched=updated(old.touched, (*places, *(targets or candidates)), turn),
        singled=updated(old.singled, (*new_places, *filter(None, [one])), turn),
        first=old.first or one,
        task=None if main.clause.is_forbidden else task,
    )


def _leader(scene: OpenScene, scores: Array) -> str | None:
    leader = int(scores.argmax())
    return scene.ids[leader] if np.count_nonzero(scores > scores[leader] / AHEAD) == 1 else None
