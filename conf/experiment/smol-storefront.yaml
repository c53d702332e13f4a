# @package _global_
# The registered study in studies/smol-storefront: the embedded model under the graph arms and their controls.
study: smol-storefront
repetitions: 1
sweeps:
  - condition: [b0, source, kg, kg_nl, refine, ma_kg]
analysis:
  comparisons:
    - kg vs source  # the graph against the plain source
    - ma_kg vs refine  # the graph and its directives, when both arms have test feedback
    - ma_kg vs b0  # the whole pipeline against the task alone
