# @package _global_
# A first study on the embedded model. It shows the machinery; it is far too small to show an effect.
study: demo
repetitions: 1
task:
  only: [repair-revenue-refunded, comp-update-timestamp]
# Cut down so that two cores finish within ten minutes, even if every reply runs to its limit.
model:
  max_tokens: 160
sweeps:
  - condition: b0
  - {condition: ma_kg, condition.context_tokens: 1000, condition.max_steps: 3, condition.max_rounds: 1}
