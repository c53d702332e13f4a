import bills


def test_unknown_user_gets_nothing():
    assert bills.refund(404, 100) is None
