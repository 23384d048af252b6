"""The models that a process serves, warm and on their device."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from deixis import schemas
from deixis.models.bundle import SHIPPED_BUNDLES, Bundle, shipped_bundles
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.errors import SetupError
from deixis.models.open_en.runner import SHIPPED, OpenModel
from deixis.models.open_en.scene import has_labels
from deixis.models.resolver.runner import Resolver
from deixis.models.runtime import Device
from deixis.service.engines import DialogEngine, Model, ResolverEngine
from deixis.service.errors import Refusal
from deixis.service.logs import log
from deixis.service.settings import DeviceChoice

OPEN_MODEL = SHIPPED
DEFAULT_DIALOG_MODEL = "clevr"  # for a rendering, and for a scene without labels
LONGEST_NAME = 128  # that a request can give

Engine = TypeVar("Engine")


@dataclass(frozen=True)
class Catalog:
    device: Device
    dialogs: dict[str, DialogEngine]
    resolvers: dict[str, ResolverEngine]
    aliases: Mapping[str, str]
    """Clients and stored dialogs may know a bundle by the name that it had in another folder."""
    why_not_cuda: str | None = None

    def dialog(self, name: str) -> DialogEngine:
        return self._find(self.dialogs, name, "dialog model")

    def resolver(self, name: str) -> ResolverEngine | DialogEngine:
        """An open model scores word by word too."""
        open_models = {name: each for name, each in self.dialogs.items() if isinstance(each.model, OpenModel)}
        return self._find(self.resolvers | open_models, name, "resolver")

    def resolver_for(self, dialog: DialogEngine) -> ResolverEngine | DialogEngine:
        """That of its domain. An open model needs none, but takes one that the user has trained."""
        domain, is_open = dialog.model.domain.name, isinstance(dialog.model, OpenModel)
        for resolver in self.resolvers.values():
            is_shipped = resolver.model.bundle.folder.parent == SHIPPED_BUNDLES
            if resolver.model.domain.name == domain and not (is_open and is_shipped):
                return resolver
        if is_open:
            return dialog
        raise Refusal("unknown_model", f'no resolver has the domain {domain}; serve one, or give "model"')

    def _find(self, engines: dict[str, Engine], name: str, kind: str) -> Engine:
        if engine := engines.get(self.aliases.get(name, name)):
            return engine
        raise Refusal("unknown_model", f"there is no {kind} named {name!r}; choose from {', '.join(engines)}")


def model_for(request: schemas.NewDialog) -> str:
    """Where none is named, labelled objects go to the open model."""
    if request.model:
        return request.model
    return OPEN_MODEL if request.scene and is_labelled(request.scene) else DEFAULT_DIALOG_MODEL


def is_labelled(scene: schemas.Scene) -> bool:
    """A camera's first frame may be empty, and still list its detector's labels."""
    return has_labels(scene.objects) if scene.objects else "labels" in (scene.model_extra or ())


def load_catalog(folders: Iterable[Path], device: DeviceChoice, cores: int = 1) -> Catalog:
    """Serve the shipped bundles and those in `folders`, which replace shipped ones of the same name."""
    shipped = {bundle.manifest.name: bundle for bundle in map(Bundle.open, shipped_bundles())}
    bundles = {DEFAULT_DIALOG_MODEL: shipped[DEFAULT_DIALOG_MODEL]} | shipped | _open_given(folders, shipped)
    if device != "auto":
        return _load(bundles, device, cores)
    try:
        return _load(bundles, "cuda", cores)
    except SetupError as error:
        return _load(bundles, "cpu", cores, why_not_cuda=str(error))


def load_model(open_model: Callable[[Bundle, Device], Model], bundle: Bundle, device: Device) -> Model:
    """The warm-up is a real inference, which is when a missing CUDA library first shows."""
    try:
        model = open_model(bundle, device)
        model.warm_up()
    except SetupError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        cause = " ".join(str(error).split())
        raise SetupError(f"cannot run the bundle {bundle.folder} on {device}: {cause:.300}") from None
    return model


def _open_given(folders: Iterable[Path], shipped: Mapping[str, Bundle]) -> dict[str, Bundle]:
    given: dict[str, Bundle] = {}
    for bundle in map(Bundle.open, folders):
        folder, kind, name = bundle.folder, bundle.manifest.kind, _name_of(bundle, shipped.values())
        if kind == "detector":
            raise SetupError(f"{folder} is a detector; --bundle takes a dialog or resolver bundle")
        if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
            raise SetupError(f"{name!r} cannot name a model: use 1 to {LONGEST_NAME} printable characters")
        if given.setdefault(name, bundle).folder != folder:
            raise SetupError(f"{given[name].folder} and {folder} are both named {name}")
        if name in shipped and shipped[name].manifest.kind != kind:
            raise SetupError(f"{folder} is a {kind} bundle, and the shipped {name} is not: rename it")
        if name in shipped:
            log("shipped_model_replaced", "warning", model=name)
        elif bundle.manifest.name in shipped:
            log("shipped_model_kept", model=bundle.manifest.name, beside=name)
    return given


def _name_of(bundle: Bundle, shipped: Iterable[Bundle]) -> str:
    """Its folder's, unless the user chose one in training."""
    is_a_copy = any(bundle.fingerprint == other.fingerprint for other in shipped)
    if bundle.manifest.name_was_chosen and not is_a_copy:
        return bundle.manifest.name
    return Path(os.path.abspath(bundle.folder)).name  # noqa: PTH100  (`resolve` would name a link's target)


def _load(
    bundles: Mapping[str, Bundle], device: Device, cores: int, why_not_cuda: str | None = None
) -> Catalog:
    catalog, overlaps = Catalog(device, {}, {}, _aliases(bundles), why_not_cuda), cores > 1 or device != "cpu"
    for name, named in bundles.items():
        bundle = named.renamed(name)
        if bundle.manifest.kind == "dialog":
            catalog.dialogs[name] = DialogEngine(load_model(open_dialog_model, bundle, device), overlaps)
        elif bundle.manifest.kind == "resolver":
            catalog.resolvers[name] = ResolverEngine(load_model(Resolver, bundle, device), overlaps)
    return catalog


def _aliases(bundles: Mapping[str, Bundle]) -> dict[str, str]:
    """The name in a bundle's manifest leads to it too, where no other bundle has a claim to that name."""
    claims = Counter([*bundles, *(bundle.manifest.name for bundle in bundles.values())])
    return {each.manifest.name: name for name, each in bundles.items() if claims[each.manifest.name] == 1}
