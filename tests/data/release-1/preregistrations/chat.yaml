# Commit this file before the study runs. Change it only with `python -m engine amend`.
format: 1
study: chat
registration:
  time: '2026-12-25T22:17:13+00:00'
  overrides:
  - study=chat
  - task.path=tiny
  - condition=b0,source,kg,refine,ma_kg
  - model=openai_compatible
  - model.name=chat
  - model.base_url=http://127.0.0.1:33179/v1
  - model.usd_per_million_in=2
  - model.usd_per_million_out=8
  - repetitions=1
  design:
    metric: score
    comparisons: []
    frontier: glm
    pairs:
    - treatment: openai_compatible[name=chat]/source/tiny/v2
      baseline: openai_compatible[name=chat]/b0/tiny/v2
    - treatment: openai_compatible[name=chat]/kg/tiny/v2
      baseline: openai_compatible[name=chat]/b0/tiny/v2
    - treatment: openai_compatible[name=chat]/refine/tiny/v2
      baseline: openai_compatible[name=chat]/b0/tiny/v2
    - treatment: openai_compatible[name=chat]/ma_kg/tiny/v2
      baseline: openai_compatible[name=chat]/b0/tiny/v2
    cells:
      openai_compatible[name=chat]/b0/tiny/v2:
        model: openai_compatible[name=chat]
        condition: b0
        task_set: tiny
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: tiny
        settings:
          model:
            _target_: engine.models.openai_compatible.OpenAICompatible
            name: chat
            temperature: 0.3
            window: 32768
            max_tokens: 4096
            extra_body: {}
          condition:
            _target_: conditions.baseline.Baseline
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: 2f9a5ab539d1bcb5
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins: {}
      openai_compatible[name=chat]/source/tiny/v2:
        model: openai_compatible[name=chat]
        condition: source
        task_set: tiny
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: tiny
        settings:
          model:
            _target_: engine.models.openai_compatible.OpenAICompatible
            name: chat
            temperature: 0.3
            window: 32768
            max_tokens: 4096
            extra_body: {}
          condition:
            _target_: conditions.plain_source.Source
            context_tokens: 3000
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: 3b82f625103cef86
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins: {}
      openai_compatible[name=chat]/kg/tiny/v2:
        model: openai_compatible[name=chat]
        condition: kg
        task_set: tiny
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: tiny
        settings:
          model:
            _target_: engine.models.openai_compatible.OpenAICompatible
            name: chat
            temperature: 0.3
            window: 32768
            max_tokens: 4096
            extra_body: {}
          condition:
            _target_: conditions.knowledge_graph.KnowledgeGraph
            context_tokens: 3000
            style: json
            bodies: false
            max_steps: 8
            hits: 3
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: 61305f7950a7a125
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins: {}
      openai_compatible[name=chat]/refine/tiny/v2:
        model: openai_compatible[name=chat]
        condition: refine
        task_set: tiny
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: tiny
        settings:
          model:
            _target_: engine.models.openai_compatible.OpenAICompatible
            name: chat
            temperature: 0.3
            window: 32768
            max_tokens: 4096
            extra_body: {}
          condition:
            _target_: conditions.plain_source.Refine
            context_tokens: 3000
            max_rounds: 3
            keep_best: true
            syntax_repair: true
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: 3b82f625103cef86
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins: {}
      openai_compatible[name=chat]/ma_kg/tiny/v2:
        model: openai_compatible[name=chat]
        condition: ma_kg
        task_set: tiny
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: tiny
        settings:
          model:
            _target_: engine.models.openai_compatible.OpenAICompatible
            name: chat
            temperature: 0.3
            window: 32768
            max_tokens: 4096
            extra_body: {}
          condition:
            _target_: conditions.multi_agent.MultiAgent
            context_tokens: 3000
            style: json
            bodies: false
            max_steps: 8
            hits: 3
            max_rounds: 3
            keep_best: true
            syntax_repair: true
            directives: true
            filter_conventions: true
            contract_context: true
            drop_unknown_functions: true
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: b99c6d8870bc8d27
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins: {}
    tasks:
      tiny:
        split-bill: 667313170eecfcf9
        tab-total: 04a4579f5502d97a
  hash: a4b1636b43294c2ed9a268b5442fc18842b4fb408b0e581664ef3a355968990a
