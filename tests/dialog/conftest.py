import pytest

from models.bundle import Bundle
from models.dialog.runner import DialogModel
from models.domain import Domain


@pytest.fixture(scope="session")
def clevr():
    return Domain.load("clevr")


@pytest.fixture(scope="session")
def model():
    return DialogModel(Bundle.open("clevr"))
