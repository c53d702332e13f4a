"""What a model's own JSON files say about it, and whether it can be run here."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from engine.api import InputError

REQUIRED = ("tokenizer.json", "tokenizer_config.json", "config.json")
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
OPTIONAL = ("generation_config.json", "chat_template.jinja", SHARD_INDEX)
FAMILIES = ("llama", "mistral", "qwen2")

Schema = TypeVar("Schema", bound=BaseModel)


class Rope(BaseModel):
    rope_type: Literal["default", "linear", "llama3"] = Field(
        "default", validation_alias=AliasChoices("rope_type", "type")
    )
    rope_theta: PositiveFloat | None = None
    factor: PositiveFloat = 1.0
    low_freq_factor: PositiveFloat = 1.0
    high_freq_factor: PositiveFloat = 4.0
    original_max_position_embeddings: PositiveInt = 8192


class Architecture(BaseModel):
    """config.json, as Transformers 4 or 5 writes it."""

    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    hidden_size: PositiveInt
    head_dim: PositiveInt | None = None
    hidden_act: Literal["silu"] = "silu"
    rms_norm_eps: PositiveFloat = 1e-6
    tie_word_embeddings: bool = False
    max_position_embeddings: PositiveInt
    sliding_window: PositiveInt | None = None
    use_sliding_window: bool = True
    rope_theta: PositiveFloat = 10_000.0
    rope: Rope | None = Field(None, validation_alias=AliasChoices("rope_parameters", "rope_scaling"))
    eos_token_id: int | list[int] | None = None

    @model_validator(mode="before")
    @classmethod
    def _supported(cls, config: Any) -> Any:
        if isinstance(config, dict):
            if (family := config.get("model_type")) not in FAMILIES:
                raise ValueError(f"the architecture {family!r} is not one of {', '.join(FAMILIES)}")
            if config.get("quantization_config"):
                raise ValueError("the weights are already quantised; name the original model")
        return config

    @model_validator(mode="after")
    def _has_whole_vectors(self) -> Self:
        if self.depth % 16:
            raise ValueError(f"its attention heads have {self.depth} values, and that must be a multiple of 16")
        return self

    @property
    def depth(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def window(self) -> int:
        """Attention here is always full, which equals sliding attention only inside the sliding window."""
        if self.use_sliding_window and self.sliding_window:
            return min(self.sliding_window, self.max_position_embeddings)
        return self.max_position_embeddings


class Generation(BaseModel):
    """generation_config.json."""

    eos_token_id: int | list[int] | None = None
    do_sample: bool = False
    temperature: float | None = 1.0


class Token(BaseModel):
    content: str


class NamedTemplate(BaseModel):
    name: str
    template: str


class Tokens(BaseModel):
    """tokenizer_config.json."""

    bos_token: str | Token | None = None
    eos_token: str | Token | None = None
    chat_template: str | list[NamedTemplate] | None = None


class ShardIndex(BaseModel):
    weight_map: dict[str, str]


@dataclass(frozen=True)
class Checkpoint:
    """A model in the hub's layout. Its weights may not have been fetched yet."""

    name: str
    folder: Path
    architecture: Architecture
    generation: Generation
    tokens: Tokens
    shards: tuple[str, ...]

    @classmethod
    def read(cls, name: str, folder: Path) -> Self:
        def parse(file: str, schema: type[Schema]) -> Schema:
            try:
                return schema.model_validate_json((folder / file).read_bytes())
            except OSError as error:
                raise InputError(f"{name}: cannot read {file}: {error.strerror}") from error
            except ValidationError as error:
                raise InputError(f"{name}: the embedded model cannot use {file}: {_explain(error)}") from error

        architecture = parse("config.json", Architecture)
        generation, shards = Generation(), {WEIGHTS}
        if (folder / "generation_config.json").is_file():
            generation = parse("generation_config.json", Generation)
        if (folder / SHARD_INDEX).is_file():
            shards = set(parse(SHARD_INDEX, ShardIndex).weight_map.values())
        tokens = parse("tokenizer_config.json", Tokens)
        return cls(name, folder, architecture, generation, tokens, tuple(sorted(shards)))

    def missing_shards(self) -> list[str]:
        return [shard for shard in self.shards if not (self.folder / shard).is_file()]


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return message
    found = "" if first["type"] == "missing" else f", not {first['input']!r}"
    return f"{'.'.join(map(str, first['loc']))}: {message}{found}"
