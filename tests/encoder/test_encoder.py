import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from expander.encoder import get_unavailable_reason, load_encoder, loading
from expander.errors import StoreError

WIDTH = 32
CONFIG = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "hidden_size": WIDTH,
    "layer_norm_eps": 1e-12,
    "max_position_embeddings": 16,
    "num_attention_heads": 1,
    "num_hidden_layers": 1,
}
LINEAR_LAYERS = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *(f"{name}.dense" for name in ("attention.output", "intermediate", "output")),
)


@pytest.fixture(scope="module")
def encoder():
    return load_encoder()


@pytest.fixture(scope="module")
def tensors():
    """The random weights of a one-layer BERT."""
    shapes = {
        f"embeddings.{name}_embeddings.weight": (rows, WIDTH)
        for name, rows in [("word", 30522), ("position", 16), ("token_type", 2)]
    }
    for name in LINEAR_LAYERS:
        shapes |= {f"encoder.layer.0.{name}.weight": (WIDTH, WIDTH), f"encoder.layer.0.{name}.bias": (WIDTH,)}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        shapes |= {f"{name}.LayerNorm.{part}": (WIDTH,) for part in ("weight", "bias")}
    rng = np.random.default_rng(0)
    return {
        name: rng.normal(name.endswith("Norm.weight"), 0.25, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


@pytest.fixture
def model_directory(tmp_path, encoder, tensors):
    directory = tmp_path / "model"
    directory.mkdir()
    save_file(tensors, directory / "model.safetensors")
    (directory / "config.json").write_text(json.dumps(CONFIG))
    shutil.copy(encoder.directory / "tokenizer.json", directory)
    return directory


@pytest.fixture
def hub(monkeypatch, model_directory):
    """A mock hub that serves `model_directory`, or raises `hub.error`."""
    state = SimpleNamespace(error=None, request_count=0)

    def get_metadata(url, timeout):
        state.request_count += 1
        if state.error:
            raise state.error
        return SimpleNamespace(size=4_000_000)

    def download(name, allow_patterns, local_dir):
        shutil.copytree(model_directory, local_dir, dirs_exist_ok=True)

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", get_metadata)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(loading, "_unavailable_reasons", {})
    return state


def run_reference_model(tensors, token_ids):
    """Return the hidden states of the one-layer BERT in float arithmetic."""

    def normalize(states, name):
        standardized = (states - states.mean(axis=1, keepdims=True)) / states.std(axis=1, keepdims=True)
        return standardized * tensors[f"{name}.LayerNorm.weight"] + tensors[f"{name}.LayerNorm.bias"]

    def project(states, name):
        return states @ tensors[f"encoder.layer.0.{name}.weight"].T + tensors[f"encoder.layer.0.{name}.bias"]

    words, positions, types = (
        tensors[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
    )
    states = normalize(words[token_ids] + positions[: len(token_ids)] + types[0], "embeddings")
    query, key, value = (project(states, name) for name in LINEAR_LAYERS[:3])
    attended = project(softmax(query @ key.T / WIDTH**0.5, axis=1) @ value, "attention.output.dense")
    states = normalize(states + attended, "encoder.layer.0.attention.output")
    inner = project(states, "intermediate.dense")
    return normalize(
        states + project(inner * (1 + erf(inner / 2**0.5)) / 2, "output.dense"), "encoder.layer.0.output"
    )


@pytest.mark.parametrize("cls_pooling", [False, True])
def test_a_converted_directory_computes_what_bert_does(tmp_path, model_directory, tensors, cls_pooling):
    (model_directory / "1_Pooling").mkdir()
    (model_directory / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": cls_pooling})
    )
    converted = load_encoder(model_directory, tmp_path)
    text = "a leather sofa with three cushions " * 9
    assert len(converted.tokenize(text)) == CONFIG["max_position_embeddings"]
    states = run_reference_model(tensors, converted.tokenize(text))
    expected = states[0] if cls_pooling else states.mean(axis=0)
    assert converted.encode(text) @ expected / np.linalg.norm(expected) > 0.98


def test_the_default_model_puts_synonyms_together(encoder):
    fridge, refrigerator, lawsuit = encoder.encode_batch(["fridge", "refrigerator", "lawsuit"])
    assert fridge @ refrigerator > 0.9 > 0.3 > fridge @ lawsuit


def test_a_vector_does_not_depend_on_its_batch_or_thread(encoder):
    texts = ["phone case", "bank loan", "", "\ud800", "river bank erosion", "x" * 100_000, "椅子"]
    with ThreadPoolExecutor(4) as pool:
        alone = np.array(list(pool.map(encoder.encode, texts)))
    assert (alone.dtype, alone.shape) == (np.float32, (len(texts), encoder.dimension))
    assert np.linalg.norm(alone, axis=1) == pytest.approx(1, abs=1e-5)
    assert encoder.encode_batch(texts) == pytest.approx(alone, abs=1e-3)
    assert encoder.encode_batch([]).shape == (0, encoder.dimension)


def test_concurrent_callers_download_once(tmp_path, hub, model_directory):
    with ThreadPoolExecutor(4) as pool:
        encoders = list(pool.map(lambda _: load_encoder("owner/model", tmp_path), range(4)))
    assert hub.request_count == 1
    assert {encoder.identity for encoder in encoders} == {
        f"owner/model@{load_encoder(model_directory, tmp_path).fingerprint}"
    }
    assert not list((tmp_path / "models").glob("*.partial"))


def test_a_failed_download_is_logged_once_and_not_repeated(tmp_path, hub, caplog):
    hub.error = OSError("Network is unreachable")
    for _ in range(3):
        loading._unavailable_reasons.clear()  # As in a new process.
        assert load_encoder("owner/model", tmp_path) is None
        assert "Network is unreachable" in get_unavailable_reason("owner/model")
    assert (hub.request_count, caplog.text.count("is unavailable")) == (1, 1)
    hub.error = None
    assert load_encoder("owner/model", tmp_path, retry=True)
    assert get_unavailable_reason("owner/model") is None


def test_a_failed_download_is_retried_after_a_day(tmp_path, hub):
    hub.error = OSError("Network is unreachable")
    load_encoder("owner/model", tmp_path)
    hub.error = None
    os.utime(tmp_path / "models/owner--model.failed", (0, 0))
    assert load_encoder("owner/model", tmp_path)


def test_an_unsupported_model_is_not_downloaded_again(tmp_path, hub, model_directory):
    (model_directory / "config.json").write_text(json.dumps(CONFIG | {"model_type": "mpnet"}))
    assert [load_encoder("owner/model", tmp_path) for _ in range(2)] == [None, None]
    assert (hub.request_count, "only 'bert'" in get_unavailable_reason("owner/model")) == (1, True)


@pytest.mark.parametrize(
    ("file_name", "content", "cause"),
    [
        ("config.json", "{", "not those of a BERT model"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "not those of a BERT model"),
        ("tokenizer.json", "{}", "tokenizer.json"),
        ("tokenizer.json", None, "has no tokenizer.json"),
    ],
)
def test_a_broken_directory_is_unavailable_with_the_cause(
    tmp_path, model_directory, file_name, content, cause
):
    (model_directory / file_name).unlink()
    if content:
        (model_directory / file_name).write_text(content)
    assert load_encoder(model_directory, tmp_path) is None
    assert cause in get_unavailable_reason(model_directory)


def test_none_and_a_missing_directory_never_reach_the_hub(tmp_path, hub, monkeypatch):
    monkeypatch.setenv("EXPANDER_MODEL", "none")
    assert (load_encoder(None, tmp_path), get_unavailable_reason()) == (None, None)
    assert load_encoder("./missing", tmp_path) is None
    assert (hub.request_count, "neither a directory" in get_unavailable_reason("./missing")) == (0, True)


@pytest.mark.parametrize("file_name", ["model.bin", "tokenizer.json", "encoder.json"])
def test_a_damaged_model_is_unavailable_with_the_remedy(tmp_path, model_directory, file_name):
    directory = shutil.copytree(load_encoder(model_directory, tmp_path).directory, tmp_path / "copy")
    content = (directory / file_name).read_bytes()
    (directory / file_name).write_bytes(content[: len(content) // 2])
    assert load_encoder(directory, tmp_path) is None
    assert "Delete that directory" in get_unavailable_reason(directory)


def test_a_model_that_is_removed_before_its_first_use_raises_a_store_error(tmp_path, model_directory):
    converted = load_encoder(model_directory, tmp_path)
    shutil.rmtree(converted.directory)
    with pytest.raises(StoreError, match="Cannot load the encoder"):
        converted.encode("sofa")


def test_serving_imports_only_the_runtime():
    script = """
import sys
from expander.encoder import load_encoder
encoder = load_encoder()
assert not {"numpy", "ctranslate2", "tokenizers"} & set(sys.modules)
encoder.encode("sofa")
assert not {"huggingface_hub", "safetensors", "ctranslate2.specs", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
