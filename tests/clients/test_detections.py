"""Ultralytics is under the AGPL and no development tool: its own classes run where it is installed."""

import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from supervision import Detections

from deixis import scene_from
from deixis.coco import CATEGORIES

NAMES = {0: "cup", 1: "laptop", 2: "wine glass"}
BOXES = [[40, 300, 110, 380], [125, 200, 330, 390]]
OBJECTS = [
    {"label": "cup", "box": BOXES[0], "score": 0.75},
    {"label": "laptop", "box": BOXES[1], "score": 0.5},
]
TRACKED = [{"id": id, **entry} for id, entry in zip("73", OBJECTS, strict=True)]
SIZE = {"width": 640, "height": 480}
FRAME = np.full((480, 640, 3), [200, 100, 0], np.uint8)
ROWS = torch.tensor([[*BOXES[0], 7, 0.75, 0], [*BOXES[1], 3, 0.5, 1]])  # box, track, score, class
PIPELINE = [
    {"score": 0.75, "label": "cup", "box": {"xmin": 40, "ymin": 300, "xmax": 110, "ymax": 380}},
    {"score": 0.5, "label": "laptop", "box": {"xmin": 125, "ymin": 200, "xmax": 330, "ymax": 390}},
]
COCO = [
    {"image_id": 42, "category_id": 47, "bbox": [40, 300, 70, 80], "score": 0.75, "id": 1},
    {"image_id": 42, "category_id": 73, "bbox": [125, 200, 205, 190], "score": 0.5, "id": 2},
]


@pytest.fixture
def real_results(monkeypatch, tmp_path):
    monkeypatch.setenv("YOLO_OFFLINE", "true")  # or importing it looks up hosts
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    module = pytest.importorskip("ultralytics.engine.results", reason="`make test` leaves ultralytics out")
    return lambda rows=None, **others: module.Results(FRAME, "frame.jpg", NAMES, rows, **others)


def results_alike(rows=None):
    boxes = None
    if rows is not None:
        track = rows[:, 4] if rows.shape[1] == 7 else None
        boxes = SimpleNamespace(xyxy=rows[:, :4], id=track, conf=rows[:, -2], cls=rows[:, -1])
    return SimpleNamespace(orig_img=FRAME, orig_shape=(480, 640), names=NAMES, boxes=boxes, obb=None)


@pytest.fixture(params=["alike", "real"])
def results(request):
    return results_alike if request.param == "alike" else request.getfixturevalue("real_results")


def test_ultralytics(results, local):
    scene = {"objects": TRACKED, **SIZE, "labels": list(NAMES.values())}
    assert scene_from(results(ROWS)) == scene_from([results(ROWS.numpy())], **SIZE) == scene
    assert scene_from(results(ROWS[:, [0, 1, 2, 3, 5, 6]])) == scene | {"objects": OBJECTS}
    assert scene_from(results(ROWS[:0])) == scene | {"objects": []}
    reply = local.create_dialog(scene_from(results(ROWS))).ask("pick up the mug")
    assert reply.best == "7"
    assert reply.draw().getpixel((600, 50)) == (0, 100, 200)  # its frames are BGR
    for given, size, message in [
        (results(), {}, "no boxes"),
        ([results(ROWS)] * 2, {}, "one frame's"),
        (results(ROWS), {"width": 480}, "width is 640"),
    ]:
        with pytest.raises(ValueError, match=message):
            scene_from(given, **size)


def test_ultralytics_turned_boxes_and_summaries(real_results):
    turned = real_results(obb=torch.tensor([[75, 340, 80, 70, np.pi / 2, 7, 0.75, 0]]))
    for given in (turned, turned.summary()):
        assert scene_from(given)["objects"] == [TRACKED[0] | {"box": pytest.approx(BOXES[0], abs=1e-3)}]
    assert scene_from(json.loads(json.dumps(real_results(ROWS).summary()))) == {"objects": TRACKED}


def test_supervision():
    columns = {"xyxy": np.float32(BOXES), "confidence": np.float32([0.75, 0.5]), "class_id": np.arange(2)}
    named = Detections(
        **columns, tracker_id=np.array([7, 3]), data={"class_name": np.array(["cup", "laptop"])}
    )
    assert scene_from(named, **SIZE) == {"objects": TRACKED, **SIZE}
    names = list(NAMES.values())
    for labels in (NAMES, names, NAMES.values(), np.array(names), iter(names), [names]):
        assert scene_from(Detections(**columns), labels=labels) == {
            "objects": OBJECTS,
            "labels": names,
        }
    assert scene_from(Detections(np.empty((0, 4)))) == {"objects": []}
    with pytest.raises(ValueError, match="class 0 has no name"):
        scene_from(Detections(**columns))
    with pytest.raises(ValueError, match="needs a class"):
        scene_from(Detections(np.float32(BOXES)))


def test_tracks_that_are_not_yet_confirmed_pass_their_id_to_no_other_object(local):
    def frame(order):
        pending = Detections(
            np.float32(BOXES)[order], class_id=np.array(order), tracker_id=np.array([-1, -1])
        )
        return scene_from(pending, labels=NAMES)

    dialog = local.create_dialog(frame([0, 1]))
    assert dialog.ask("pick up the cup").best == dialog.objects[0]["id"]
    dialog.set_scene(frame([1, 0]))
    assert dialog.objects[0]["id"] not in dialog.ask("put it down").targets


def test_a_transformers_pipeline_and_its_processor():
    import transformers

    torch.manual_seed(0)
    small = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.YolosConfig(**small, image_size=[32, 32], num_detection_tokens=3, id2label=NAMES)
    model = transformers.YolosForObjectDetection(config)
    processor = transformers.YolosImageProcessorPil(size={"shortest_edge": 32, "longest_edge": 48})
    image = Image.fromarray(FRAME)
    rows = transformers.ObjectDetectionPipeline(model=model, image_processor=processor)(image, threshold=0)
    scene = scene_from(rows, image=image, labels=config.id2label)
    objects = [row | {"box": list(row["box"].values())} for row in rows]
    assert (len(rows), scene) == (3, {"objects": objects, **SIZE, "labels": list(NAMES.values())})

    outputs = model(**processor(image, return_tensors="pt"))
    tensors = processor.post_process_object_detection(outputs, 0, [(480, 640)])
    close = [{key: pytest.approx(value, abs=1) for key, value in entry.items()} for entry in objects]
    assert scene_from(tensors, labels=config.id2label)["objects"] == close


def test_a_pipelines_list():
    assert scene_from(PIPELINE, **SIZE) == scene_from([PIPELINE], image=FRAME) == {"objects": OBJECTS, **SIZE}
    assert scene_from([], labels={"0": "N/A", "1": "cup"}) == {"objects": [], "labels": ["cup"]}


def test_a_box_that_got_no_name_does_not_cost_the_frame(local):
    scene = scene_from({"boxes": np.array(BOXES), "text_labels": np.array(["cup", ""])})
    assert [entry["label"] for entry in scene["objects"]] == ["cup", None]
    assert local.create_dialog(scene).ask("pick up the cup").best == "0"


def test_a_kind_that_coco_only_reserved_is_not_denied(local):
    scene = scene_from(PIPELINE, labels=CATEGORIES | {0: "N/A", 45: "plate", 91: "bolt"})
    assert scene["labels"] == [*CATEGORIES.values(), "bolt"]
    dialog = local.create_dialog(scene)
    assert [dialog.ask(f"Is there a {kind}?").answer for kind in ("plate", "fork")] == [None, "no"]


def test_coco_results():
    assert scene_from(COCO, **SIZE) == {"objects": OBJECTS, **SIZE, "labels": list(CATEGORIES.values())}
    assert (len(CATEGORIES), CATEGORIES[1], CATEGORIES[90]) == (80, "person", "toothbrush")
    assert scene_from([row | {"category_id": str(row["category_id"])} for row in COCO]) == scene_from(COCO)
    tracked = [row | {"track_id": id} for row, id in zip(COCO, np.array([7, 3]), strict=True)]
    assert scene_from(tracked)["objects"] == TRACKED
    for labels in ({47: "nut", 73: "bolt"}, [{"id": 47, "name": "nut"}, {"id": 73, "name": "bolt"}]):
        scene = scene_from(COCO, labels=labels)
        assert [entry["label"] for entry in scene["objects"]] == scene["labels"] == ["nut", "bolt"]


@pytest.mark.parametrize(
    ("given", "labels", "message"),
    [
        ([COCO[0], COCO[1] | {"image_id": 43}], None, "2 images"),
        ([COCO[0] | {"category_id": 0}], None, "class 0 has no name"),
        (COCO, list(CATEGORIES.values()), "no place in a list"),
        ([{"image_id": 42, "segmentation": {}}], None, "bbox"),
        ([PIPELINE, PIPELINE], None, "one frame's"),
        ([{"label": "cup", "box": {"x": 1, "y": 1, "w": 2, "h": 2}}], None, "xmin"),
        ([{"label": "cup", "box": {"x": 5, "y": 5, "x_size": 9, "y_size": 9}}], None, "xmin"),
        ([COCO[0] | {"bbox": [40, 300, 70]}], None, "four numbers"),
        ({"boxes": [BOXES], "labels": [[0, 1]]}, NAMES, "one frame's"),
        ({"boxes": BOXES, "labels": [0, 1], "scores": [0.5]}, NAMES, "another number of scores"),
        (PIPELINE, "cup", "list or a dict"),
        (PIPELINE, {"cup", "laptop"}, "list or a dict"),
        (PIPELINE, {"cup": 0, "laptop": 1}, "id2label"),
        (PIPELINE, [["cup"], ["laptop"]], "one image"),
        (ROWS, None, "not Tensor"),
    ],
)
def test_what_could_be_misread_is_refused(given, labels, message):
    with pytest.raises(ValueError, match=message):
        scene_from(given, labels=labels)


def test_a_file_gives_its_upright_size_and_the_scene_is_plain_data(tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (480, 640)).save(tmp_path / "phone.jpg", exif=exif)
    scene = scene_from(PIPELINE, image=tmp_path / "phone.jpg")
    assert json.loads(json.dumps(scene)) == pickle.loads(pickle.dumps(scene)) == {"objects": OBJECTS, **SIZE}
