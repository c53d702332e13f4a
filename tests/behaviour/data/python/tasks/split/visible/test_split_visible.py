import bills


def test_even_split():
    assert bills.split_bill(900, 3) == [300, 300, 300]


def test_one_guest_pays_it_all():
    assert bills.split_bill(7, 1) == [7]
