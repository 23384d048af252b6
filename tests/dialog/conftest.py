import pytest

from deixis.models.bundle import Bundle
from deixis.models.dialog.runner import DialogModel
from deixis.models.domain import Domain


@pytest.fixture(scope="session")
def clevr():
    return Domain.load("clevr")


@pytest.fixture(scope="session")
def model():
    return DialogModel(Bundle.open("clevr"))
