type: completion
file: src/prices.py
symbols:
- postage
prompt: The body of the function `postage` is missing. Write it, so that it does what its docstring says and its callers and tests expect.
visible:
- tests/test_prices.py::test_heavy_parcel
hidden:
- tests/test_prices.py::test_light_parcel
- tests/test_prices.py::test_one_gram_more_begins_a_kilogram
regression: []
tags:
- single_module
