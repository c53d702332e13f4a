type: repair
file: src/prices.py
symbols:
- label
prompt: |-
  There is a fault in the function `label`. Find it and fix it. It shows like this:

  ```text
  FAILED tests/test_prices.py::test_label_under_a_dollar
    AssertionError: assert 'free' == '$0.99'
    - $0.99
    + free
  ```
visible:
- tests/test_prices.py::test_label_under_a_dollar
hidden:
- tests/test_prices.py::test_label_has_two_decimals
- tests/test_prices.py::test_nothing_is_free
regression: []
tags:
- single_module
- fault:comparison
