import pytest

from prices import discounted, label, postage


def test_discount_is_rounded_down():
    assert discounted(999, 10) == 899


def test_whole_discount_costs_nothing():
    assert discounted(500, 100) == 0


def test_discount_over_the_whole_is_refused():
    with pytest.raises(ValueError):
        discounted(500, 101)


def test_light_parcel():
    assert postage(1000) == 300


def test_one_gram_more_begins_a_kilogram():
    assert postage(1001) == 400


def test_heavy_parcel():
    assert postage(3000) == 500


def test_label_has_two_decimals():
    assert label(305) == "$3.05"


def test_label_under_a_dollar():
    assert label(99) == "$0.99"


def test_nothing_is_free():
    assert label(0) == "free"
