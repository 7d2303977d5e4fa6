"""Converting a BERT sentence-embedding model from safetensors to CTranslate2's int8 format."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from expander.encoder.model import METADATA_FILE, TOKENIZER_FILE, EncoderMetadata, compute_checksum
from expander.errors import InputError

WEIGHTS_FILE = "model.safetensors"
_CONFIG_FILE = "config.json"
_LENGTH_FILE = "sentence_bert_config.json"
_POOLING_FILE = "1_Pooling/config.json"
MODEL_FILES = (WEIGHTS_FILE, TOKENIZER_FILE, _CONFIG_FILE, _LENGTH_FILE, _POOLING_FILE)
"""The files that conversion reads. The last two are optional."""

_ACTIVATIONS = {
    "gelu": common_spec.Activation.GELU,
    "gelu_new": common_spec.Activation.GELUTanh,
    "relu": common_spec.Activation.RELU,
}


def convert_model(name: str, source_directory: Path, output_directory: Path) -> None:
    """Write the model in `source_directory` into the existing `output_directory`, as `Encoder` reads it."""
    for file_name in (WEIGHTS_FILE, TOKENIZER_FILE, _CONFIG_FILE):
        if not (source_directory / file_name).is_file():
            raise InputError(f"it has no {file_name}")
    try:
        config = _read_config(source_directory / _CONFIG_FILE)
        if config.get("model_type") != "bert":
            raise InputError(f"its model_type is {config.get('model_type')!r}, and only 'bert' is supported")
        with safe_open(source_directory / WEIGHTS_FILE, "numpy") as tensors:
            spec = _build_spec(config, tensors)
    except (KeyError, TypeError, SafetensorError, msgspec.DecodeError) as error:
        raise InputError(f"its files are not those of a BERT model ({error!r})") from error
    try:
        Tokenizer.from_file(str(source_directory / TOKENIZER_FILE))
    except Exception as error:  # The library has no exception class of its own.
        raise InputError(f"its {TOKENIZER_FILE} is not valid ({error})") from error
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(output_directory))
    shutil.copyfile(source_directory / TOKENIZER_FILE, output_directory / TOKENIZER_FILE)
    with (source_directory / WEIGHTS_FILE).open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:12]
    metadata = EncoderMetadata(
        name,
        fingerprint,
        config["hidden_size"],
        _read_config(source_directory / _LENGTH_FILE).get("max_seq_length")
        or config["max_position_embeddings"],
        bool(_read_config(source_directory / _POOLING_FILE).get("pooling_mode_cls_token")),
        compute_checksum(output_directory),
    )
    (output_directory / METADATA_FILE).write_bytes(msgspec.json.encode(metadata))


def _read_config(path: Path) -> dict[str, Any]:
    return msgspec.json.decode(path.read_bytes(), type=dict) if path.exists() else {}


def _build_spec(config: dict[str, Any], tensors: Any) -> Any:
    """Map BERT's tensor names to CTranslate2's layers, as its own `BertLoader` does through PyTorch."""
    prefix = "bert." if "bert.embeddings.LayerNorm.bias" in tensors.keys() else ""  # noqa: SIM118

    def read_tensor(name: str) -> Any:
        return tensors.get_tensor(prefix + name).astype(np.float32, copy=False)

    def set_linear(layer: Any, *names: str) -> None:
        layer.weight = np.concatenate([read_tensor(f"{name}.weight") for name in names])
        layer.bias = np.concatenate([read_tensor(f"{name}.bias") for name in names])

    def set_layer_norm(layer: Any, name: str) -> None:
        layer.gamma, layer.beta = read_tensor(f"{name}.weight"), read_tensor(f"{name}.bias")

    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=_ACTIVATIONS[config["hidden_act"]],
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = read_tensor("embeddings.word_embeddings.weight")
    encoder.embeddings[1].weight = read_tensor("embeddings.token_type_embeddings.weight")
    encoder.position_encodings.encodings = read_tensor("embeddings.position_embeddings.weight")
    set_layer_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{index}"
        projections = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        set_linear(layer.self_attention.linear[0], *projections)
        set_linear(layer.self_attention.linear[1], f"{name}.attention.output.dense")
        set_layer_norm(layer.self_attention.layer_norm, f"{name}.attention.output.LayerNorm")
        set_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        set_linear(layer.ffn.linear_1, f"{name}.output.dense")
        set_layer_norm(layer.ffn.layer_norm, f"{name}.output.LayerNorm")

    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    # The model is given token ids, so CTranslate2's own vocabulary is never used. It checks only the size.
    spec.register_vocabulary([str(token_id) for token_id in range(len(encoder.embeddings[0].weight))])
    return spec
