import pytest

from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.errors import SetupError
from deixis.models.photos.pretrained import SHIPPED, Pretrained
from deixis.models.photos.weights import DETR, OWL_VIT, SIGLIP
from tests import needs


@pytest.fixture(scope="session")
def pretrained():
    """With the real weights, which `make test` downloads."""
    try:
        DETR.path(), OWL_VIT.path(), SIGLIP.path()
    except SetupError as error:
        needs.missing(str(error))
    return Pretrained(Bundle.open(SHIPPED))


@pytest.fixture(scope="session")
def model():
    return open_dialog_model(Bundle.open("open-en"))
