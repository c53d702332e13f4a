import pytest

pytestmark = pytest.mark.stock


def test_enough_rice(stocked):
    assert stocked.has("rice", 500) is True
    assert stocked.has("beans", 500) is False


def test_too_little_rice(stocked):
    assert stocked.has("rice", 2001) is False
    assert stocked.has("rice", 2000) is True


def test_weight_is_kept(stocked):
    assert stocked.stock == {"rice": 2000}
