# @package _global_
# The registered study in studies/smol-libraries, whose README says how its tasks are made.
study: smol-libraries
repetitions: 1
task:
  path: libraries
model:
  temperature: 0
  max_tokens: 320
  batch_tokens: 16384
sweeps:
  - condition: b0
  - {condition: [bm25, outline, kg_source], condition.context_tokens: 500}
analysis:
  comparisons:
    - bm25 vs b0  # whether each kind of context helps at all
    - outline vs b0
    - kg_source vs b0
    - kg_source vs bm25  # the graph's choice against a keyword search
    - kg_source vs outline  # the graph's choice against signatures that are chosen without a graph
