import pytest

from models.bundle import Bundle
from models.resolver.runner import Resolver


@pytest.fixture(scope="session")
def english():
    return Resolver(Bundle.open("clevr-en"))


@pytest.fixture(scope="session")
def german():
    return Resolver(Bundle.open("pento-de"))
