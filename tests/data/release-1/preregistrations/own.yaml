# Commit this file before the study runs. Change it only with `python -m engine amend`.
format: 1
study: own
registration:
  time: '2026-12-25T22:16:52+00:00'
  overrides:
  - study=own
  - task.path=tiny
  - condition=b0,careful
  - protocol=house
  - model=in_house
  - model.base_url=http://127.0.0.1:33179/v1
  - repetitions=1
  design:
    metric: score
    comparisons: []
    frontier: glm
    pairs:
    - treatment: in_house/careful/tiny/house
      baseline: in_house/b0/tiny/house
    cells:
      in_house/b0/tiny/house:
        model: in_house
        condition: b0
        task_set: tiny
        protocol: house
        seed: 0
        repetitions: 1
        tasks: tiny
        settings:
          model:
            _target_: my_model.InHouse
            name: own
            temperature: 0.3
            window: 8192
            max_tokens: 1024
            persona: You are a careful bookkeeper.
          condition:
            _target_: conditions.baseline.Baseline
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
        hashes:
          condition source or templates: 2f9a5ab539d1bcb5
          reply parser or extractor: 30b182f2f141e721
          evaluator source: 30b182f2f141e721
          protocol: d60417d37d1c782d
        pins:
          version: '1'
      in_house/careful/tiny/house:
        model: in_house
        condition: careful
        task_set: tiny
        protocol: house
        seed: 0
        repetitions: 1
        tasks: tiny
        settings:
          model:
            _target_: my_model.InHouse
            name: own
            temperature: 0.3
            window: 8192
            max_tokens: 1024
            persona: You are a careful bookkeeper.
          condition:
            _target_: my_condition.Careful
            rule: Count in whole cents.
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
        hashes:
          condition source or templates: 65c7aac8ffb00f20
          reply parser or extractor: 30b182f2f141e721
          evaluator source: 30b182f2f141e721
          protocol: d60417d37d1c782d
        pins:
          version: '1'
    tasks:
      tiny:
        split-bill: 667313170eecfcf9
        tab-total: 04a4579f5502d97a
  hash: e752e515dbcea8dfdb356fa9fa4a85e34023fcf62d61f624533fe76604768946
