import pytest

from tests.images.files import Cohort


@pytest.fixture
def cohort(tmp_path):
    return Cohort(tmp_path)
