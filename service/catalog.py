"""The models that a process serves, warm and on their device."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from deixis.models.bundle import Bundle, shipped_bundles
from deixis.models.dialog.runner import DialogModel
from deixis.models.errors import SetupError
from deixis.models.resolver.runner import Resolver
from deixis.models.runtime import Device
from deixis.service.engines import DialogEngine, ResolverEngine
from deixis.service.errors import Refusal
from deixis.service.settings import DeviceChoice

DEFAULT_DIALOG_MODEL = "clevr"

Model = TypeVar("Model", DialogModel, Resolver)
Engine = TypeVar("Engine", DialogEngine, ResolverEngine)


@dataclass(frozen=True)
class Catalog:
    device: Device
    dialogs: dict[str, DialogEngine]
    resolvers: dict[str, ResolverEngine]
    why_not_cuda: str | None = None

    def dialog(self, name: str | None) -> DialogEngine:
        return _find(self.dialogs, name or DEFAULT_DIALOG_MODEL, "dialog model")

    def resolver(self, name: str) -> ResolverEngine:
        return _find(self.resolvers, name, "resolver")

    def resolver_for(self, dialog: DialogEngine) -> ResolverEngine:
        domain = dialog.model.domain.name
        for resolver in self.resolvers.values():
            if resolver.model.domain.name == domain:
                return resolver
        raise Refusal("unknown_model", f'no resolver has the domain {domain}; serve one, or give "model"')


def load_catalog(folders: Iterable[Path], device: DeviceChoice) -> Catalog:
    """Serve the shipped bundles and those in `folders`, which replace shipped ones of the same name."""
    bundles = {bundle.manifest.name: bundle for bundle in map(Bundle.open, shipped_bundles())}
    given: dict[str, Bundle] = {}
    for bundle in map(Bundle.open, folders):
        name = bundle.manifest.name
        if bundle.manifest.kind == "detector":
            raise SetupError(f"{bundle.folder} is a detector; --bundle takes a dialog or resolver bundle")
        if given.setdefault(name, bundle).folder != bundle.folder:
            raise SetupError(f"{given[name].folder} and {bundle.folder} are both named {name}")
    chosen = list((bundles | given).values())
    if device != "auto":
        return _load(chosen, device)
    try:
        return _load(chosen, "cuda")
    except SetupError as error:
        return _load(chosen, "cpu", why_not_cuda=str(error))


def load_model(kind: type[Model], bundle: Bundle, device: Device) -> Model:
    """The warm-up is a real inference, which is when a missing CUDA library first shows."""
    try:
        model = kind(bundle, device)
        model.warm_up()
    except SetupError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        cause = " ".join(str(error).split())
        raise SetupError(f"cannot run the bundle {bundle.folder} on {device}: {cause:.300}") from None
    return model


def _load(bundles: Sequence[Bundle], device: Device, why_not_cuda: str | None = None) -> Catalog:
    catalog = Catalog(device, {}, {}, why_not_cuda)
    for bundle in bundles:
        name, kind = bundle.manifest.name, bundle.manifest.kind
        if kind == "dialog":
            catalog.dialogs[name] = DialogEngine(load_model(DialogModel, bundle, device))
        elif kind == "resolver":
            catalog.resolvers[name] = ResolverEngine(load_model(Resolver, bundle, device))
    return catalog


def _find(engines: dict[str, Engine], name: str, kind: str) -> Engine:
    if name not in engines:
        raise Refusal("unknown_model", f"there is no {kind} named {name!r}; choose from {', '.join(engines)}")
    return engines[name]
