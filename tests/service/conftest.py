import pytest

from tests.service.processes import Redis, Server
from tests.service.talk import Stream


@pytest.fixture
def stream(server):
    """A stream on the shared server, started on the table."""
    with Stream(server.ws_url) as opened:
        opened.start()
        yield opened


@pytest.fixture
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="session")
def tight(tmp_path_factory):
    """A server with small limits and no room in its cache, so that each request replays its dialog."""
    limits = {
        "CACHE_BYTES": 1,
        "MAX_BODY_BYTES": 4000,
        "MAX_UPLOAD_BYTES": 2_000_000,
        "MAX_FRAME_BYTES": 4000,
        "MAX_IMAGE_PIXELS": 10_000,
        "MAX_JSON_DEPTH": 6,
        "MAX_OBJECTS": 4,
        "MAX_WORDS": 12,
        "MAX_TURNS": 8,
        "MAX_DIALOG_BYTES": 12_000,
        "MAX_STREAMS": 1,
        "MAX_LARGE_UPLOADS": 1,
    }
    env = {f"DEIXIS_{name}": limit for name, limit in limits.items()}
    with Server(tmp_path_factory.mktemp("tight"), env=env) as running:
        yield running
