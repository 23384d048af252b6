import pytest

from deixis.models.bundle import Bundle
from deixis.models.resolver.runner import Resolver


@pytest.fixture(scope="session")
def english():
    return Resolver(Bundle.open("clevr-en"))


@pytest.fixture(scope="session")
def german():
    return Resolver(Bundle.open("pento-de"))
