import pytest

from deixis import Client, Local
from tests.clients.lossy import LossyLink
from tests.service.processes import PATIENCE


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, timeout=PATIENCE) as opened:
        yield opened


@pytest.fixture(scope="session")
def local():
    with Local() as opened:
        yield opened


@pytest.fixture
def link(server):
    with LossyLink(server) as relay:
        yield relay
        relay.shutdown()
