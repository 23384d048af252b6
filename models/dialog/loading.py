"""Opening a dialog bundle with the runner that it needs."""

from deixis.models.bundle import Bundle
from deixis.models.cam_mac.object_memory import ObjectMemoryModel
from deixis.models.cam_mac.runner import MacModel
from deixis.models.dialog.model import DialogModel
from deixis.models.errors import SetupError
from deixis.models.open_en.runner import OpenModel
from deixis.models.runtime import Device


def open_dialog_model(bundle: Bundle, device: Device = "cpu", offline: bool = False) -> DialogModel:
    kind, settings = bundle.manifest.kind, bundle.manifest.settings
    if kind != "dialog":
        raise SetupError(f"{bundle.folder} is a {kind} bundle, not a dialog bundle")
    if settings.get("concatenate_history") and not offline:
        raise SetupError(f"{bundle.folder} reads true answers in its history, so it can only be evaluated")
    if settings.get("architecture") == "open":
        return OpenModel(bundle, device)
    return (ObjectMemoryModel if "grounded" in settings else MacModel)(bundle, device)
