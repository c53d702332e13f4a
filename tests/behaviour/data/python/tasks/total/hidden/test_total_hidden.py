from bills import Tab


def test_voided_item_is_left_out():
    tab = Tab()
    tab.add(700)
    tab.add(500, voided=True)
    assert tab.total() == 700
