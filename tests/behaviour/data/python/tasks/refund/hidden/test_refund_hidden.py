import bills


def test_service_is_refunded(ada):
    assert bills.refund(ada.id, 100).cents == 110
