feedback: visible
max_calls: 4
limits:
  test_seconds: 10
  run_seconds: 60
evaluators:
  python:
    _target_: my_adapter.Appending
    points: 90
