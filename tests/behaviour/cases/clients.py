"""What each client sends for a fixed request."""

import asyncio
import json
from pathlib import Path

from engine.api import Message, Request
from tests.behaviour.cases.studies import command
from tests.behaviour.goldens import Case, as_lines
from tests.support.server import Raw, ScriptedServer

MESSAGES = (
    Message("system", "Be brief."),
    Message("user", " Gäste <|end|> 👥\r\n"),
    Message("assistant", "w3 w4"),
    Message("user", "Again.\n"),
)
REQUEST = Request(MESSAGES, max_tokens=77, seed=123456789, task="split", repetition=1, step="write")

_NAMED = ("model=openai_compatible", "model.name=served")
SERVED = {
    "ollama": ("model=mistral",),
    "ollama with options": ("model=qwen", "+model.options.top_p=0.9", "model.temperature=null", "model.window=4096"),
    "glm": ("model=glm", "model.key_required=false", "model.api_key_env=null"),
    "openai_compatible with fields": (
        *_NAMED, "model.temperature=null", "model.limit_key=max_completion_tokens", "+model.extra_body.top_k=5",
    ),
    "openai_compatible, refused its limit and seed": _NAMED,
}  # fmt: skip
REFUSALS = (
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    "Unrecognized request argument supplied: seed",
)

TEMPLATE = """\
{{ bos_token }} {{ strftime_now("%d %b %Y") }}
{% for message in messages %}
  {% if loop.index > 9 %}{% break %}{% endif %}
{{ message.role }} {{ message.content }} {{ message.content | tojson }} {{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}assistant{% endif %}
"""


def served():
    for name, overrides in SERVED.items():
        with ScriptedServer() as server:
            server.answer = lambda request: "Done."
            if "refused" in name:
                server.script = [Raw({"error": {"message": text}}, 400) for text in REFUSALS]
            address = server.url if overrides[0] in ("model=mistral", "model=qwen") else f"{server.url}/v1"
            asyncio.run(_ask(_model(*overrides, f"model.base_url={address}")))
        sent = (
            as_lines({"path": one.path, **dict(sorted(one.body.items()))})
            for one in server.requests
            if "messages" in one.body
        )
        yield Case(f"request of {name}", "\n".join(sent), "model requests")


def embedded():
    """Of a tiny model with no learning in it, so its reply is not looked at."""
    _write_model(folder := Path("tiny").resolve())
    reply = asyncio.run(_ask(_model("model=smol", f"model.name={folder}", "model.window=128", "model.threads=1")))
    told = {name: reply.sent[name] for name in ("prompt", "temperature", "max_tokens", "seed")}
    yield Case("request of the embedded model", as_lines(told | {"tokens": reply.tokens_in}), "model requests")


def _model(*overrides):
    """As its shipped config builds it."""
    import yaml
    from hydra.utils import instantiate

    return instantiate(yaml.safe_load(command(*overrides, "--cfg", "job"))["model"], _convert_="all")


async def _ask(model):
    try:
        await model.identify()
        await model.start()
        return await model.complete(REQUEST)
    finally:
        await model.close()


def _write_model(folder):
    import numpy as np
    import tokenizers
    from safetensors.numpy import save_file

    folder.mkdir()
    square = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj")
    square += ("mlp.gate_proj", "mlp.up_proj", "mlp.down_proj")
    shapes = {f"layers.0.{name}": (64, 64) for name in square} | {"embed_tokens": (64, 64), "norm": (64,)}
    shapes |= {f"layers.0.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    save_file(
        {f"model.{name}.weight": np.ones(shape, np.float32) for name, shape in shapes.items()},
        folder / "model.safetensors",
    )
    architecture = {
        "model_type": "llama", "hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 4,
        "num_key_value_heads": 4, "max_position_embeddings": 128, "rms_norm_eps": 1e-5, "rope_theta": 100.0,
        "tie_word_embeddings": True,
    }  # fmt: skip
    (folder / "config.json").write_text(json.dumps(architecture))
    tokens = {"bos_token": "w2", "eos_token": "<|end|>", "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(tokens))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(63)}, "w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["<|end|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
