study: own
store: mlruns
repetitions: 1
seed: 0
order_seed: null
allow_paid: true
budget_usd: 10
analysis:
  metric: score
  comparisons: []
  frontier: glm
model:
  _target_: my_model.InHouse
  name: own
  base_url: http://127.0.0.1:33179/v1
  persona: You are a careful bookkeeper.
  usd_per_million_in: 2
  usd_per_million_out: 8
condition:
  _target_: conditions.baseline.Baseline
task:
  shipped: storefront
  path: tiny
  only: null
protocol:
  feedback: visible
  max_calls: 4
  limits:
    test_seconds: 10
    run_seconds: 60
  evaluators:
    python:
      _target_: my_adapter.Appending
      points: 90
sandbox:
  _target_: engine.sandboxes.bubblewrap.Bubblewrap
  concurrency: null
executor:
  _target_: engine.execution.local.LocalExecutor
pins:
  version: '1'
