import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deixis.models.domain import Domain
from deixis.models.errors import InputError
from deixis.models.scene import read_scene

CLEVR = Domain.load("clevr")
CUBE = {"x": 0.2, "y": 0.7, "size": "small", "color": "gray", "material": "metal", "shape": "cube"}


def read(*objects, **record):
    return read_scene({"objects": list(objects), **record}, CLEVR, 4)


def colours(color):
    row = read(CUBE | {"color": color}).attributes[0]
    return {value: float(p) for (name, value), p in zip(CLEVR.values, row, strict=True) if name == "color"}


def test_an_object_as_people_type_it():
    typed = {
        "id": 0,
        "x": 0.2,
        "y": 0.7,
        "Size": " Tiny",
        "colour": "GREY",
        "material": "shiny",
        "shape": "block",
    }
    assert read(typed).objects == read(CUBE).objects == [{"id": "0", **CUBE}]


@pytest.mark.parametrize("case", [str.upper, str.title])
def test_keys_match_in_any_case(case):
    thing = {"id": "a", **CUBE, "box": [1, 2, 3, 4]}
    scene = {case("objects"): [{case(key): value for key, value in thing.items()}]}
    assert read_scene(scene, CLEVR, 4).objects == [thing]


@pytest.mark.parametrize(
    "spellings",
    [
        {"color": None, "colour": "blue"},
        {"color": "blue", "colour": None},
        {"color": "blue", "COLOUR": "Blue"},
        {"color": "blue", "shade": "under the lamp"},
    ],
)
def test_spellings_that_agree_or_say_nothing_give_one_value(spellings):
    assert read(CUBE | spellings).objects[0]["color"] == "blue"


@pytest.mark.parametrize(
    "key", ["ID", "_id", "track_id", "trackId", "TRACKID", "object_id", "tracker-id", "uuid"]
)
def test_an_id_follows_its_object_under_a_trackers_key(key):
    assert read(CUBE | {key: 7, "class_id": 1}, CUBE | {key: 3, "class_id": 1}).ids == ("7", "3")
    assert read(CUBE | {"id": None, key: 7}).ids == ("7",)
    with pytest.raises(InputError, match="give every object an id, or none"):
        read(CUBE | {key: 7}, CUBE)


def test_a_key_that_may_be_an_id_is_not_passed_over():
    with pytest.raises(InputError, match="'marker_id' but no id"):
        read(CUBE | {"marker_id": 7})
    assert read(CUBE | {"marker_id": 7, "id": None}).ids == ("0",)
    assert read(CUBE | {"marker_id": 7, "track_id": 8, "id": "a"}).ids == ("a",)
    assert read(CUBE | {"class_id": 7, "frameId": 8, "color_id": 2, "valid": True}).ids == ("0",)


def test_objects_a_little_outside_the_frame_keep_their_order():
    scene = read(CUBE | {"x": -0.002, "y": 1.0000001}, CUBE | {"x": -0.05})
    np.testing.assert_allclose(scene.positions, [[-0.002, 1.0000001], [-0.05, 0.7]])


def test_stored_attributes_keep_their_names_however_like_other_keys():
    names = ["Color", "color", "track_id", "x!"]
    domain = Domain(name="odd", attributes={name: {"values": ["a", "b"]} for name in names})
    stored = [{"id": "0", "x": 0.0, "y": 1.0, **dict(zip(names, "abab", strict=True))}]
    assert read_scene({"objects": stored}, domain, 4).objects == stored


def test_a_clevr_record_is_placed_on_the_ground():
    thing = {key: CUBE[key] for key in CLEVR.attributes} | {"3d_coords": [1.8, -0.9, 0.35]}
    scene = read(thing, directions={"right": [0, 1, 0], "front": [1, 0, 0]})
    np.testing.assert_allclose(scene.positions, [[0.4, 0.7]])


def test_distributions():
    assert set(colours(None).values()) == {0.125}
    assert colours({"red": 0.3})["blue"] == pytest.approx(0.1)
    assert colours({"red": 0.9, "brown": 0.6})["red"] == pytest.approx(0.6)
    assert colours({"gray": 0.5, "grey": 0.5})["gray"] == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": 320}, "x must be a number from 0 to 1, not 320; divide pixels by the image's width"),
        ({"y": -0.5}, "y must be a number from 0 to 1"),
        ({"X": 0.9}, "'x' and 'X' disagree"),
        ({"Colour": "blue"}, "'color' and 'Colour' disagree"),
        ({"ID": 5}, "'id' and 'ID' disagree"),
        ({"id": None}, "give every object an id, or none"),
        ({"y": float("nan")}, "y must be a number"),
        ({"color": "pink"}, "color cannot be 'pink'; it is one of gray, red"),
        ({"color": {"red": 60}}, "numbers from 0 to 1"),
        ({"id": 0}, "the id '0' is used twice"),
    ],
)
def test_a_mistake_is_named_with_its_place(change, cause):
    with pytest.raises(InputError, match=rf"objects\[1\]: .*{cause}"):
        read(CUBE | {"id": 0}, CUBE | {"id": 1} | change)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["red", "", "0.5", 10**400]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["red", "blue", "?"]), inner),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([*CUBE, "id", "box", "X", "colour", "track_id"]), JSON)
def test_any_field_is_refused_or_stored_faithfully(key, value):
    try:
        scene = read(CUBE | {key: value})
    except InputError:
        return
    assert scene.attributes.sum() == pytest.approx(4)
    np.testing.assert_array_equal(read(*scene.objects).attributes, scene.attributes)
