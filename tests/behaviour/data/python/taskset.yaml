name: bills
language: python
source_roots: [src]
regression_tests: [tests/test_bills.py]
