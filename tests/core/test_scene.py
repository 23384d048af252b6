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
        ({"x": 320}, "x must be a number from 0 to 1, not 320"),
        ({"y": float("nan")}, "y must be a number"),
        ({"color": "pink"}, "color cannot be 'pink'; it is one of gray, red"),
        ({"color": {"red": 60}}, "numbers from 0 to 1"),
        ({"id": 0}, "the id '0' is used twice"),
    ],
)
def test_a_mistake_is_named_with_its_place(change, cause):
    with pytest.raises(InputError, match=rf"objects\[1\]: .*{cause}"):
        read(CUBE, CUBE | change)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["red", "", "0.5", 10**400]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["red", "blue", "?"]), inner),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([*CUBE, "id", "box"]), JSON)
def test_any_field_is_refused_or_stored_faithfully(key, value):
    try:
        scene = read(CUBE | {key: value})
    except InputError:
        return
    assert scene.attributes.sum() == pytest.approx(4)
    np.testing.assert_array_equal(read(*scene.objects).attributes, scene.attributes)
