# SmolLM2 inside the engine's own process, in int8 on the CPU. It needs the `embedded` extra.
_target_: engine.models.embedded.Embedded
name: HuggingFaceTB/SmolLM2-1.7B-Instruct  # or another Llama-style hub model, or a folder
revision: null  # a hub commit, tag or branch
temperature: 0.3
window: 8192
max_tokens: 512  # the longest reply
concurrency: 8  # calls at once; up to eight share a batch
batch_tokens: 8192  # the most tokens in memory, of the batch and of earlier prompts; 0.4 MB each for this model
threads: null  # null uses every core
