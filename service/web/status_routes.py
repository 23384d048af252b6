"""The routes that tell about the service itself."""

import tomllib
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import FileResponse, PlainTextResponse

from deixis.models.dialog.model import DialogModel
from deixis.models.open_en.runner import OpenModel
from deixis.models.resolver.runner import Resolver
from deixis.schemas import ModelInfo, ModelList, Sample, SampleList
from deixis.service import metrics
from deixis.service.context import Context
from deixis.service.errors import Refusal
from deixis.service.web.replies import ERROR_RESPONSES, JsonReply

PLAYGROUND = Path(__file__).parent.parent / "playground"
SAMPLES = Path(__file__).parent.parent / "samples"
REVALIDATE = {"Cache-Control": "no-cache"}
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp"}

router = APIRouter(tags=["service"], responses=ERROR_RESPONSES)


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(request: Request) -> dict[str, str]:
    """The models are warm, the store takes writes, and the server is not shutting down."""
    context: Context = request.scope["context"]
    if context.draining:
        raise Refusal("shutting_down", "the server is shutting down")
    await context.store.ping()
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics() -> Response:
    """Prometheus metrics, summed over the workers."""
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/models")
async def list_models(request: Request) -> ModelList:
    context: Context = request.scope["context"]
    dialogs = [_describe(engine.model, context) for engine in context.catalog.dialogs.values()]
    resolvers = [_describe(engine.model, context) for engine in context.catalog.resolvers.values()]
    return ModelList(models=dialogs + resolvers)


@router.get("/v1/samples")
def list_samples() -> SampleList:
    """Images to try, the photographs first."""
    images = sorted(path for path in SAMPLES.glob("*") if path.suffix in IMAGE_SUFFIXES)
    credits = tomllib.loads((SAMPLES / "credits.toml").read_text(encoding="utf-8"))
    images.sort(key=lambda path: list(credits).index(path.stem) if path.stem in credits else len(credits))
    return SampleList(
        samples=[
            Sample(name=path.stem, url=f"samples/{quote(path.name)}", **credits.get(path.stem, {}))
            for path in images
        ]
    )


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def playground() -> Response:
    return FileResponse(PLAYGROUND / "index.html", headers=REVALIDATE)


@router.get("/docs", include_in_schema=False)
async def docs() -> Response:
    return FileResponse(Path(__file__).with_name("docs.html"))


@router.get("/openapi.json", include_in_schema=False)
def read_openapi(request: Request) -> Response:
    """In a thread, unlike FastAPI's own route: making the document would hold up the event loop."""
    prefix = request.scope["root_path"]
    return JsonReply(request.app.openapi() | ({"servers": [{"url": prefix}]} if prefix else {}))


def _describe(model: DialogModel | Resolver, context: Context) -> ModelInfo:
    is_dialog = isinstance(model, DialogModel)
    return ModelInfo(
        name=model.name,
        kind="dialog" if is_dialog else "resolver",
        device=context.catalog.device,
        domain=model.domain.name,
        attributes={name: list(attribute.values) for name, attribute in model.domain.attributes.items()},
        reads_images=model.perception.reads_images or isinstance(model, OpenModel),
        limits=model.bundle.manifest.limits,
        accuracy=model.bundle.manifest.accuracy,
        fingerprint=model.bundle.fingerprint,
    )
