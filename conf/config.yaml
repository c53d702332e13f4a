# A study is a sweep over these groups. A `conf/` in the working folder is searched before this one.
defaults:
  - _self_
  - model: smol
  - condition: b0
  - task: storefront
  - protocol: v2
  - sandbox: auto
  - executor: local
  - experiment: null

study: default     # one MLflow experiment, and one folder in the store
store: mlruns      # where ledgers and the embedded MLflow database are kept
repetitions: 5     # trials of each cell on each task
seed: 0            # every model call's seed derives from this one
order_seed: null   # for the coin that orders an agent's arms; null takes `seed`
allow_paid: false  # a model with a price runs only when this is true
budget_usd: 10     # the most that the study may spend, over all its commands; null for no limit
outdated: keep     # finished trials whose prompts an upgrade of Graphlift changed; `rerun` buys them again
sweeps: []         # an experiment's grids of overrides; their cells are run together

analysis:
  metric: score    # or solved, tokens, or any other number that `export` shows of a trial
  comparisons: []  # such as [kg vs b0, ma_kg vs refine]; if empty, each condition against its model's baseline
  frontier: glm    # the model whose b0 the report measures the others against
