"""What a Llama-style model computes from its weights as they are."""

import numpy as np
from scipy.special import softmax


def frequencies(config, depth):
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    plain = rope.get("rope_theta", config["rope_theta"]) ** (-np.arange(0, depth, 2) / depth)
    slowed = plain / rope.get("factor", 1)
    if rope.get("rope_type") != "llama3":
        return slowed
    turns = rope["original_max_position_embeddings"] * plain / (2 * np.pi)
    return slowed + (plain - slowed) * np.clip((turns - 1) / (4 - 1), 0, 1)


def expected_logits(config, weights, ids):
    """A Llama forward pass in plain numpy."""
    heads = config["num_attention_heads"]
    depth = config.get("head_dim", weights["model.norm.weight"].size // heads)
    angles = np.tile(np.outer(np.arange(len(ids)), frequencies(config, depth)), 2)

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def by_head(x):
        x = x.reshape(len(ids), -1, depth).swapaxes(0, 1)
        return x.repeat(heads // len(x), axis=0)

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        return x * np.cos(angles) + np.concatenate([-second, first], axis=-1) * np.sin(angles)

    x = weights["model.embed_tokens.weight"][ids]
    for at in (f"model.layers.{n}" for n in range(config["num_hidden_layers"])):
        h = norm(x, f"{at}.input_layernorm")
        q, k, v = (by_head(linear(h, f"{at}.self_attn.{part}_proj")) for part in "qkv")
        scores = rotate(q) @ rotate(k).swapaxes(1, 2) / np.sqrt(depth)
        attended = softmax(np.where(np.tri(len(ids)), scores, -np.inf), axis=-1) @ v
        x = x + linear(attended.swapaxes(0, 1).reshape(len(ids), -1), f"{at}.self_attn.o_proj")
        h = norm(x, f"{at}.post_attention_layernorm")
        gate = linear(h, f"{at}.mlp.gate_proj")
        x = x + linear(gate / (1 + np.exp(-gate)) * linear(h, f"{at}.mlp.up_proj"), f"{at}.mlp.down_proj")
    return linear(norm(x, "model.norm"), "lm_head" if "lm_head.weight" in weights else "model.embed_tokens")
