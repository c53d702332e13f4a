type: generation
file: src/prices.py
symbols:
- discounted
prompt: |-
  Add the function `discounted`, with this signature and docstring:

  ```python
  def discounted(cents: int, percent: int) -> int:
      """The price after a discount, rounded down. A percentage outside 0 to 100 is refused."""
  ```
visible:
- tests/test_prices.py::test_discount_over_the_whole_is_refused
hidden:
- tests/test_prices.py::test_discount_is_rounded_down
- tests/test_prices.py::test_whole_discount_costs_nothing
regression: []
tags:
- single_module
