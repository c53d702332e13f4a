"""Finding, converting and refusing models, with tiny random ones in folders and on a loopback hub."""

import asyncio
import hashlib
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from engine.api import InfrastructureError, InputError, Message, Request
from engine.folders import cache
from engine.models.base import ModelUnusable
from engine.models.embedded import Embedded
from tests.support.llama import expected_logits

Decoder = pytest.importorskip("engine.models.embedded.decoder").Decoder
safetensors = pytest.importorskip("safetensors.numpy")
tokenizers = pytest.importorskip("tokenizers")

WIDTH, VOCABULARY, COMMIT = 64, 48, "c0ffee00" * 5
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "max_position_embeddings": 8192,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100.0,
    "eos_token_id": 1,
}
TEMPLATE = "{{ bos_token }} {% for message in messages %}{{ message.content }} {% endfor %}"
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 32}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHLIFT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def folder(tmp_path):
    write_model(tmp_path / "tiny")
    return tmp_path / "tiny"


def random_weights(config):
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    depth = config.get("head_dim", WIDTH // heads)
    layer = {
        "input_layernorm.weight": (WIDTH,),
        "post_attention_layernorm.weight": (WIDTH,),
        "self_attn.o_proj.weight": (WIDTH, heads * depth),
        "mlp.gate_proj.weight": (96, WIDTH),
        "mlp.up_proj.weight": (96, WIDTH),
        "mlp.down_proj.weight": (WIDTH, 96),
    }
    for part, count in zip("qkv", (heads, kv_heads, kv_heads), strict=True):
        layer[f"self_attn.{part}_proj.weight"] = (count * depth, WIDTH)
        if config["model_type"] == "qwen2":
            layer[f"self_attn.{part}_proj.bias"] = (count * depth,)
    shapes = {f"model.layers.{n}.{key}": shape for n in range(2) for key, shape in layer.items()}
    shapes |= {"model.embed_tokens.weight": (VOCABULARY, WIDTH), "model.norm.weight": (WIDTH,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = (VOCABULARY, WIDTH)
    random = np.random.default_rng(0)
    return {key: random.normal("norm" in key, 0.15, shape).astype(np.float32) for key, shape in shapes.items()}


def write_model(folder, sharded=False, **settings):
    folder.mkdir(exist_ok=True)
    config = CONFIG | settings
    weights = random_weights(config)
    shards = {key: f"part-{n % 2}.safetensors" if sharded else "model.safetensors" for n, key in enumerate(weights)}
    for shard in set(shards.values()):
        safetensors.save_file({key: weights[key] for key in weights if shards[key] == shard}, folder / shard)
    if sharded:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (folder / "config.json").write_text(json.dumps(config))
    tokens = {"bos_token": {"content": "w2"}, "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(tokens))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(VOCABULARY)}, "w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return config, weights


def identify(name, **settings):
    return asyncio.run(Embedded(name=str(name), **settings).identify())


async def answer(name, threads=1, max_tokens=4):
    model = Embedded(name=str(name), temperature=0, threads=threads)
    await model.start()
    try:
        return await model.complete(Request((Message("user", "w5 w6"),), max_tokens, 0, "t", 0, "draft"))
    finally:
        await model.close()


def converted():
    return [path for path in cache("models").iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({}, id="plain"),
        pytest.param({"sharded": True}, id="sharded"),
        pytest.param({"tie_word_embeddings": True}, id="tied embeddings"),
        pytest.param({"num_key_value_heads": 2}, id="grouped queries"),
        pytest.param({"num_key_value_heads": 1}, id="one key head"),
        pytest.param({"model_type": "mistral", "head_dim": 32, "num_key_value_heads": 2}, id="wide heads"),
        pytest.param({"model_type": "qwen2"}, id="biases"),
        pytest.param({"rope_scaling": {"type": "linear", "factor": 4.0}}, id="linear rope"),
        pytest.param({"rope_scaling": LLAMA3}, id="llama3 rope"),
        pytest.param({"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}}, id="transformers 5"),
    ],
)
def test_converted_model_computes_what_its_weights_say(tmp_path, settings):
    config, weights = write_model(tmp_path / "tiny", **settings)
    asyncio.run(answer(tmp_path / "tiny"))
    ids, decoder = list(range(2, 42)), Decoder(converted()[0], threads=1)
    memory = decoder.memory(len(ids))
    logits = [decoder.read([(memory, new)])[0] for new in (ids[:9], ids[9:20], *([each] for each in ids[20:]))]
    expected = expected_logits(config, weights, ids)[[8, *range(19, len(ids))]]
    assert np.linalg.norm(logits - expected) / np.linalg.norm(expected) < 0.12


@pytest.mark.parametrize("key_heads", [4, 1])
def test_number_of_threads_changes_no_logit(folder, monkeypatch, key_heads):
    write_model(folder, num_key_value_heads=key_heads, eos_token_id=VOCABULARY)
    logits, read = [], Decoder.read
    monkeypatch.setattr(Decoder, "read", lambda *given: logits.append(read(*given)) or logits[-1])
    for threads in (1, 8):
        asyncio.run(answer(folder, threads, max_tokens=300))
    assert len(logits) == 600 and np.array_equal(logits[:300], logits[300:])


def test_template_file_wins_over_the_tokenizers_config(folder):
    assert asyncio.run(answer(folder)).sent["prompt"] == "w2 w5 w6 "
    (folder / "chat_template.jinja").write_text("w9 {{ messages[0].content }} {{ strftime_now('%Y') }}")
    assert asyncio.run(answer(folder)).sent["prompt"] == "w9 w5 w6 2025"


def test_any_of_the_models_end_tokens_ends_a_reply(folder):
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": list(range(VOCABULARY))}))
    reply = asyncio.run(answer(folder))
    assert (reply.text, reply.finish, reply.tokens_out) == ("", "stop", 1)


def test_folder_is_identified_by_its_content_wherever_it_lies(folder, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved")
    assert identify(moved) == identify(folder)
    weights = (moved / "model.safetensors").read_bytes()
    (moved / "model.safetensors").write_bytes(weights[:-4] + bytes(4))
    assert identify(moved) != identify(folder)
    assert converted() == []


def test_models_that_start_together_share_one_conversion(folder):
    async def both():
        return await asyncio.gather(answer(folder), answer(folder))

    first, second = asyncio.run(both())
    assert (first.text, len(converted())) == (second.text, 1)


def test_killed_conversion_is_made_again(folder):
    text = asyncio.run(answer(folder)).text
    (whole,) = converted()
    (whole / "model.onnx").write_bytes(b"cut short")
    whole.rename(f"{whole}.partial")
    assert asyncio.run(answer(folder)).text == text
    assert converted() == [whole]


def test_closing_stops_a_start(folder):
    async def scenario():
        model = Embedded(name=str(folder))
        starting = asyncio.create_task(model.start())
        await asyncio.sleep(0)
        await model.close()
        await starting

    with pytest.raises(InfrastructureError, match=r"stopped|closed"):
        asyncio.run(scenario())


def test_damaged_conversion_names_the_folder_to_delete(folder):
    asyncio.run(answer(folder))
    (converted()[0] / "tensors.bin").write_bytes(b"")
    with pytest.raises(ModelUnusable, match=f"{converted()[0].name} is damaged, delete it"):
        asyncio.run(answer(folder))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "gpt2"}, "'gpt2' is not one of llama"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "rope_type.*not 'yarn'"),
        ({"head_dim": 24}, "24 values.*multiple of 16"),
        ({"hidden_act": "gelu"}, "hidden_act.*not 'gelu'"),
        ({"quantization_config": {"bits": 4}}, "already quantised"),
        ({"max_position_embeddings": 2048}, "set model.window=2048"),
        ({"model_type": "mistral", "sliding_window": 4096}, "set model.window=4096"),
        ({"eos_token_id": None}, "no end token"),
    ],
)
def test_model_that_cannot_be_run_is_refused_at_planning(folder, settings, message):
    write_model(folder, **settings)
    with pytest.raises(InputError, match=message):
        identify(folder)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "cannot read config.json"),
        ("config.json", "{", "config.json: Invalid JSON"),
        ("config.json", json.dumps(CONFIG | {"num_hidden_layers": 3}), "lack model.layers.2"),
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", "a pointer to a large file", "weights are damaged"),
        ("tokenizer.json", None, "cannot read tokenizer.json"),
        ("tokenizer_config.json", "{}", "no chat template"),
        ("chat_template.jinja", "{% if %}", "template is not valid"),
        ("chat_template.jinja", "{{ raise_exception('roles must alternate') }}", "roles must alternate"),
    ],
)
def test_broken_folder_is_refused_with_the_reason(folder, file, content, message):
    if content is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        asyncio.run(answer(folder))


def test_missing_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        identify(tmp_path / "absent")


def test_building_the_model_imports_nothing_heavy():
    script = "import sys, engine.models.embedded as e; e.Embedded(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"onnx", "onnxruntime", "huggingface_hub", "tokenizers"} & set(modules.split())


class HubHandler(BaseHTTPRequestHandler):
    """Serves the server's folder as the model `acme/tiny`."""

    def do_GET(self):
        folder, status, body = self.server.folder, 200, b""
        if "/acme/tiny" not in self.path:
            status = 404
        elif self.path.startswith("/api/"):
            siblings = [{"rfilename": file.name} for file in folder.iterdir()]
            body = json.dumps({"id": "acme/tiny", "sha": COMMIT, "siblings": siblings}).encode()
        else:
            file = self.path.rpartition("/")[2]
            body = (folder / file).read_bytes()
            if self.command == "GET":
                self.server.fetched.append(file)
        self.send_response(status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants, hf_api

    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.folder, server.fetched = tmp_path / "served", []
        write_model(server.folder, sharded=True)
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def go_offline(hub):
    hub.shutdown()
    hub.server_close()


def test_planning_announces_the_weights_without_fetching_them(hub):
    (hub.folder / "part-0.safetensors").write_bytes(bytes(3_000_000))
    assert identify("acme/tiny") == {"revision": COMMIT, "quantisation": "int8", "conversion": "2"}
    assert Embedded(name="acme/tiny").downloads() == "acme/tiny from the Hugging Face hub (3 MB)"
    assert not [file for file in hub.fetched if file.endswith(".safetensors")]


def test_hub_model_works_offline_once_fetched(hub):
    text = asyncio.run(answer("acme/tiny")).text
    go_offline(hub)
    assert identify("acme/tiny")["revision"] == identify("acme/tiny", revision=COMMIT)["revision"] == COMMIT
    assert Embedded(name="acme/tiny").downloads() == ""
    assert asyncio.run(answer("acme/tiny")).text == text


def test_unreachable_hub_is_not_the_users_fault(hub):
    go_offline(hub)
    with pytest.raises(InfrastructureError, match="acme/tiny: not cached"):
        identify("acme/tiny")


@pytest.mark.parametrize(("name", "message"), [("acme/absent", "HTTP 404"), ("a b/c/d", "neither a folder")])
def test_unknown_hub_name_is_refused(hub, name, message):
    with pytest.raises(InputError, match=message):
        identify(name)


def test_hub_model_without_safetensors_is_refused(hub):
    (hub.folder / "model.safetensors.index.json").unlink()
    with pytest.raises(InputError, match=r"lacks model\.safetensors"):
        identify("acme/tiny")
