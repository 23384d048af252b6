import pytest

from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.domain import Domain


@pytest.fixture(scope="session")
def clevr():
    return Domain.load("clevr")


@pytest.fixture(scope="session")
def model():
    return open_dialog_model(Bundle.open("cam-mac"))
