# Commit this file before the study runs. Change it only with `python -m engine amend`.
format: 1
study: smol-storefront
registration:
  time: '2026-12-25T15:05:33+00:00'
  overrides:
  - experiment=smol-storefront
  design:
    metric: score
    comparisons:
    - kg vs source
    - ma_kg vs refine
    - ma_kg vs b0
    frontier: glm
    pairs:
    - treatment: smol/kg/storefront/v2
      baseline: smol/source/storefront/v2
    - treatment: smol/ma_kg/storefront/v2
      baseline: smol/refine/storefront/v2
    - treatment: smol/ma_kg/storefront/v2
      baseline: smol/b0/storefront/v2
    cells:
      smol/b0/storefront/v2:
        model: smol
        condition: b0
        task_set: storefront
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: storefront
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.3
            window: 8192
            max_tokens: 512
            revision: null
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
          condition source or templates: 8a155030e684d526
          reply parser or extractor: 6ed6d8b0b0b79b15
          evaluator source: cb139d4faf86b1fb
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
      smol/source/storefront/v2:
        model: smol
        condition: source
        task_set: storefront
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: storefront
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.3
            window: 8192
            max_tokens: 512
            revision: null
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
          condition source or templates: 23a6e0e1554237d9
          reply parser or extractor: 6ed6d8b0b0b79b15
          evaluator source: cb139d4faf86b1fb
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
      smol/kg/storefront/v2:
        model: smol
        condition: kg
        task_set: storefront
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: storefront
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.3
            window: 8192
            max_tokens: 512
            revision: null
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
          condition source or templates: 00c052c515b5094f
          reply parser or extractor: 6ed6d8b0b0b79b15
          evaluator source: cb139d4faf86b1fb
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
      smol/kg_nl/storefront/v2:
        model: smol
        condition: kg_nl
        task_set: storefront
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: storefront
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.3
            window: 8192
            max_tokens: 512
            revision: null
          condition:
            _target_: conditions.knowledge_graph.KnowledgeGraph
            context_tokens: 3000
            style: sentences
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
          condition source or templates: 00c052c515b5094f
          reply parser or extractor: 6ed6d8b0b0b79b15
          evaluator source: cb139d4faf86b1fb
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
      smol/refine/storefront/v2:
        model: smol
        condition: refine
        task_set: storefront
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: storefront
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.3
            window: 8192
            max_tokens: 512
            revision: null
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
          condition source or templates: 23a6e0e1554237d9
          reply parser or extractor: 6ed6d8b0b0b79b15
          evaluator source: cb139d4faf86b1fb
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
      smol/ma_kg/storefront/v2:
        model: smol
        condition: ma_kg
        task_set: storefront
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: storefront
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.3
            window: 8192
            max_tokens: 512
            revision: null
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
          condition source or templates: 446a0da5f868b1e7
          reply parser or extractor: 6ed6d8b0b0b79b15
          evaluator source: cb139d4faf86b1fb
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
    tasks:
      storefront:
        comp-notification-stats: 2d50b0de442849dc
        comp-payment-summary: c87061f0bc2ecb3b
        comp-update-timestamp: 0dd5bea9ee8a4c97
        gen-cancel-subscription: 133d77a185d18359
        gen-notify-user-deleted: c922309358755245
        gen-reset-password: 69a3b97e28d1dda4
        repair-duplicate-email: 83cc0e6bc2a01bed
        repair-notification-queue: d28baadb483528b8
        repair-revenue-refunded: b1d0b44654c0f1da
  hash: abb557f3aa19d10c3e9bf02032685172ee8679d84cd7fe86a63d574bb92c1324
