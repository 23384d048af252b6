"""Images as frames, and photographs."""

import numpy as np
import pytest
from PIL import Image

from tests.service.processes import ROOT


def test_an_array_is_a_new_frame_of_a_dialog(local):
    pixels = np.asarray(Image.open(ROOT / "service/samples/five-objects.webp").convert("RGB"))
    dialog = local.create_dialog(image=pixels)
    before = {thing["id"]: thing["box"][0] for thing in dialog.objects}
    dialog.set_scene(image=np.roll(pixels, 8, axis=1))
    after = {thing["id"]: thing["box"][0] - 8 for thing in dialog.objects}
    assert after == pytest.approx(before, abs=4)


def test_labels_go_with_a_photograph(local):
    photograph = ROOT / "service/samples/desk.jpg"
    wanted = ["laptop", "computer mouse"]
    dialog = local.create_dialog(image=photograph, labels=np.array(wanted))
    assert dialog.read().labels == wanted
    assert {thing["label"] for thing in dialog.objects} == set(wanted)
