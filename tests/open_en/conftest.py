import pytest

from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model


@pytest.fixture(scope="session")
def model():
    return open_dialog_model(Bundle.open("open-en"))
