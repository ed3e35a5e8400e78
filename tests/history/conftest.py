import pytest

from tests.support.tracking import Claude


@pytest.fixture
def claude(box):
    return Claude(box)
