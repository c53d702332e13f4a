name: shop
language: python
source_roots:
- src
- .
requirements: []
