import pytest

from support.cast import Cast


@pytest.fixture
def cast(lab, server):
    return Cast(lab, server)
