"""A scene from what a detector returns. Each kind of result is known by its fields, so none is imported."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from deixis import coco
from deixis.pictures import ImageLike, Picture, PicturedScene, Size

Labels = Mapping[Any, str] | Iterable[str] | Iterable[Sequence[str]] | Iterable[Mapping[str, Any]]
Box = list[float]

KINDS = "Ultralytics Results, supervision Detections, a transformers detector's output, or COCO results"
TRACK_KEYS = ("track_id", "tracker_id", "instance_id")
CORNER = re.compile(r"[xy]_?(min|max|\d)")


@dataclass
class Detections:
    """In columns. One that a detector does not give is empty."""

    boxes: list[Box]
    classes: list[Any]
    """Names, or numbers."""
    scores: list[float | None]
    tracks: list[Any] = field(default_factory=list)
    _: KW_ONLY
    names: Mapping[int, str] = field(default_factory=dict)
    size: Size | None = None
    picture: Picture | None = None


def scene_from(
    detections: Any,
    *,
    width: float | None = None,
    height: float | None = None,
    labels: Labels | None = None,
    image: ImageLike | None = None,
) -> dict[str, Any]:
    """The scene in one frame's `detections`, as a dict that `create_dialog`, `set_scene` and `stream` take.

    `labels` is all that the detector can find: names by class number, as a dict or a list, or COCO's
    `categories`. `image` is the frame, which gives `width` and `height` and is what replies are drawn on.
    """
    names, are_ids = _names(labels)
    found = _read(detections, names, are_ids)
    picture = found.picture if image is None else Picture.of(image)
    scene = PicturedScene(objects=_objects(found, found.names or names))
    size = found.size or (picture.size if picture and not (width and height) else (None, None))
    for side, given, own in zip(("width", "height"), (width, height), size, strict=True):
        if found.size and given not in (None, own):
            raise ValueError(f"the boxes are in a picture whose {side} is {own}, not {given}")
        if (length := own if given is None else given) is not None:
            scene[side] = _plain(length)
    if visible := _visible(names or found.names):
        scene["labels"] = visible
    scene.picture = picture.remember() if picture else None
    return scene


def _read(given: Any, names: Mapping[int, str], are_ids: bool) -> Detections:
    if hasattr(given, "orig_shape") and hasattr(given, "names"):
        return _ultralytics(given)
    if hasattr(given, "xyxy") and hasattr(given, "tracker_id"):
        return _supervision(given)
    if isinstance(given, Mapping) and "boxes" in given:
        return _tensors(given)
    if not isinstance(given, list | tuple):
        raise ValueError(f"expected {KINDS}, not {type(given).__name__}")
    if all(isinstance(row, Mapping) and "bbox" in row for row in given) and given:
        return _coco(given, names, are_ids)
    if all(isinstance(row, Mapping) and isinstance(row.get("box"), Mapping) for row in given):
        return _pipeline(given)
    if isinstance(given[0], Mapping) and "boxes" not in given[0]:
        raise ValueError(f'expected {KINDS}: each has a "bbox", or a "box" with named corners')
    if len(given) > 1:
        raise ValueError(
            f"expected one frame's {KINDS}, not a list of {len(given)} {type(given[0]).__name__}"
        )
    return _read(given[0], names, are_ids)  # detectors return a list, also for one image


def _ultralytics(results: Any) -> Detections:
    boxes = results.boxes if getattr(results, "obb", None) is None else results.obb
    if boxes is None:
        raise ValueError("these Results have no boxes: use a model that detects, not one that classifies")
    height, width = results.orig_shape
    frame = getattr(results, "orig_img", None)
    return Detections(
        *map(_column, (boxes.xyxy, boxes.cls, boxes.conf, boxes.id)),
        names=_names(results.names)[0],
        size=(width, height),
        picture=None if frame is None else Picture.of(frame, bgr=True),
    )


def _supervision(given: Any) -> Detections:
    classes = given.data.get("class_name", given.class_id)
    return Detections(*map(_column, (given.xyxy, classes, given.confidence, given.tracker_id)))


def _tensors(given: Mapping[str, Any]) -> Detections:
    """From `post_process_object_detection`, or torchvision."""
    classes = _column(given.get("text_labels")) or given.get("labels")
    return Detections(*map(_column, (given["boxes"], classes, given.get("scores"))))


def _pipeline(rows: Sequence[Mapping[str, Any]]) -> Detections:
    """From a transformers pipeline, or Ultralytics' `summary()`, whose corners are x1, y1 and so on."""
    boxes = []
    for row in rows:
        corners = {name: _plain(at) for name, at in row["box"].items() if CORNER.fullmatch(name)}
        xs, ys = ([at for name, at in corners.items() if name[0] == axis] for axis in "xy")
        if min(len(xs), len(ys)) < 2:
            raise ValueError(f"expected a box with xmin, ymin, xmax and ymax, not {row['box']}")
        boxes.append([min(xs), min(ys), max(xs), max(ys)])
    return Detections(boxes, *_columns(rows, ("label", "name"), ("score", "confidence"), TRACK_KEYS))


def _coco(rows: Sequence[Mapping[str, Any]], names: Mapping[int, str], are_ids: bool) -> Detections:
    """An `id` there numbers the rows of a file, and is no track."""
    if len(images := {_plain(row.get("image_id")) for row in rows}) > 1:
        raise ValueError(f"these results are for {len(images)} images; pass those of one image_id")
    given = (_box(_column(row["bbox"])) for row in rows)
    boxes = [[left, top, left + width, top + height] for left, top, width, height in given]
    found = Detections(boxes, *_columns(rows, ("category_name", "category_id"), ("score",), TRACK_KEYS))
    if not any("category_name" in row for row in rows):  # an id that has been through a CSV file is text
        found.classes = [int(kind) if str(kind).isdecimal() else kind for kind in found.classes]
    if not all(isinstance(kind, str) for kind in found.classes):
        if not are_ids:
            raise ValueError("a category_id is no place in a list: give labels as {id: name} or `categories`")
        found.names = names or coco.CATEGORIES
    return found


def _objects(found: Detections, names: Mapping[int, str]) -> list[dict[str, Any]]:
    boxes = list(map(_box, found.boxes))
    if len(found.classes) != len(boxes) or None in found.classes:
        raise ValueError("each detection needs a class, as a name or a number")
    if {len(found.scores), len(found.tracks)} - {0, len(boxes)}:
        raise ValueError(f"there are {len(boxes)} boxes, and another number of scores or track ids")
    is_tracked = any(track is not None for track in found.tracks)
    objects = []
    for index, (box, kind) in enumerate(zip(boxes, found.classes, strict=True)):
        entry: dict[str, Any] = {"id": _id(found.tracks[index], index, box)} if is_tracked else {}
        if not isinstance(kind, str) and kind not in names:
            raise ValueError(
                f"class {kind} has no name: pass the detector's names, as labels={{{kind}: ...}}"
            )
        label = kind if isinstance(kind, str) else names[kind]
        entry |= {"label": label or None, "box": box}  # Grounding DINO leaves the names of some boxes empty
        if found.scores and found.scores[index] is not None:
            entry["score"] = found.scores[index]
        objects.append(entry)
    return objects


def _box(given: Any) -> Box:
    if not (isinstance(given, list | tuple) and len(given) == 4 and not isinstance(given[0], list)):
        raise ValueError(f"expected one frame's boxes, of four numbers each, and not {given!r:.60}")
    return list(given)


def _id(track: Any, index: int, box: Box) -> str:
    """Trackers give -1 to all that they have not yet confirmed. No other object may inherit such an id."""
    if track in (None, -1):
        return f"untracked-{index}-{box[0]:.0f}-{box[1]:.0f}"
    return str(int(track) if isinstance(track, float) else track)


def _names(labels: Any) -> tuple[dict[int, str], bool]:
    """By class number, and whether those numbers were given or are only places in a list."""
    if labels is None:
        return {}, True
    if isinstance(labels, str | set | frozenset):
        raise ValueError(f"labels is a list or a dict of names by class number, not {labels!r:.40}")
    if isinstance(labels, Mapping):
        if not all(str(number).removeprefix("-").isdecimal() for number in labels):  # JSON's keys are text
            raise ValueError("labels has the class numbers as its keys, as `id2label` does")
        return {int(number): str(name) for number, name in labels.items()}, True
    match list(labels):
        case [Mapping(), *_] as categories:
            return {category["id"]: category["name"] for category in categories}, True
        case [list() | tuple() as prompts]:  # a processor takes a list for each image
            return _names(prompts)
        case entries if all(isinstance(entry, str) for entry in entries):
            return dict(enumerate(map(str, entries))), False
    raise ValueError("labels has a name for each class, and those of one image only")


def _visible(names: Mapping[int, str]) -> list[str]:
    """Detectors fill the gaps in COCO's ids with "N/A", or with kinds that it never annotated: "plate"."""
    gaps = range(max(coco.CATEGORIES)) if coco.CATEGORIES.items() <= names.items() else ()
    real = (name for id, name in names.items() if id in coco.CATEGORIES or id not in gaps)
    return [name for name in dict.fromkeys(real) if name != "N/A"]


def _columns(rows: Sequence[Mapping[str, Any]], *spellings: Sequence[str]) -> list[list[Any]]:
    return [
        [next((_plain(row[key]) for key in keys if key in row), None) for row in rows] for keys in spellings
    ]


def _column(values: Any) -> list[Any]:
    if hasattr(values, "tolist"):
        return list(values.tolist())
    return [] if values is None else [_plain(value) for value in values]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
