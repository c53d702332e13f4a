import pytest

import bills


@pytest.mark.parametrize(("cents", "shares"), [(1000, [334, 333, 333]), (2, [1, 1, 0])], ids=["one over", "too few"])
def test_first_guests_pay_the_leftover(cents, shares):
    assert bills.split_bill(cents, 3) == shares


def test_no_guests_is_refused():
    with pytest.raises(ValueError):
        bills.split_bill(100, 0)


def test_empty_tab_is_zero():
    assert bills.Tab().total() == 0
