#!/usr/bin/env python3
"""Convert a Hugging Face folder to an f32 or f16 GGUF file, in llama.cpp's conventions.

Takes Apertus, Llama, Mistral, Qwen 2 and 3, and Gemma 2 and 3 (text), with a byte-level BPE
tokenizer or with none. Needs numpy, safetensors and gguf.
"""

import argparse
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors

Json = dict[str, Any]

ARCHITECTURES = {
    "apertus": gguf.MODEL_ARCH.APERTUS,
    "gemma2": gguf.MODEL_ARCH.GEMMA2,
    "gemma3_text": gguf.MODEL_ARCH.GEMMA3,
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}
DEFAULT_THETA = {"apertus": 12e6, "gemma3_text": 1e6}
# GGUF leaves these to the reader: every Nth layer attends to everything, and the 27B models, known
# by their depth, scale queries by hidden size / heads instead of the head size.
GEMMA_FULL_LAYER_PERIOD = {"gemma2": 2, "gemma3_text": 6}
GEMMA_27B_LAYERS = {"gemma2": 46, "gemma3_text": 62}
XIELU_PARAMETERS = ("alpha_n", "alpha_p", "beta", "eps")


class ConversionError(Exception):
    """The folder holds something that the GGUF file would lose."""


def read_json(path: Path) -> Json:
    content: Json = json.loads(path.read_text(encoding="utf-8"))
    return content


def read_tensors(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Every tensor as f32, with one shard in memory at a time."""
    index = folder / "model.safetensors.index.json"
    shards = read_json(index)["weight_map"].values() if index.exists() else ["model.safetensors"]
    for shard in sorted(set(shards)):
        for name, tensor in sorted(safetensors.deserialize((folder / shard).read_bytes())):
            dtype, data = tensor["dtype"], tensor["data"]
            if dtype == "BF16":
                values = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
            elif dtype in ("F16", "F32"):
                values = np.frombuffer(data, np.float16 if dtype == "F16" else np.float32)
            else:
                raise ConversionError(f"{name} is {dtype}, not F32, F16 or BF16")
            yield name, values.astype(np.float32).reshape(tensor["shape"])


def head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def rope_settings(config: Json) -> Json:
    """Either spelling as one flat dictionary. For Gemma 3, that of the full-attention layers."""
    given: Json = config.get("rope_scaling") or config.get("rope_parameters") or {}
    given = given.get("full_attention", given)
    theta = config.get("rope_theta", DEFAULT_THETA.get(config["model_type"], 1e4))
    return {"rope_theta": theta, "rope_type": given.get("type", "default"), **given}


def llama3_divisors(rope: Json, size: int) -> np.ndarray:
    """1 for short wavelengths, the factor for long ones, and a blend between."""
    wavelengths = 2 * math.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = np.clip((turns - low) / (high - low), 0, 1)
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)


def add_rope(writer: gguf.GGUFWriter, config: Json) -> None:
    rope = rope_settings(config)
    kind = rope["rope_type"]
    for key in ("partial_rotary_factor", "attention_factor", "mscale", "truncate"):
        if rope.get(key, config.get(key)) is not None:
            raise ConversionError(f"the rope setting {key} is not supported")
    writer.add_rope_freq_base(rope["rope_theta"])
    if kind == "llama3":
        writer.add_tensor("rope_freqs.weight", llama3_divisors(rope, head_size(config)))
    elif kind in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(kind))
        writer.add_rope_scaling_factor(rope["factor"])
    elif kind != "default":
        raise ConversionError(f"rope scaling '{kind}' is not linear, llama3 or yarn")
    if kind == "yarn":
        writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])
        if "beta_fast" in rope:
            writer.add_rope_scaling_yarn_beta_fast(rope["beta_fast"])
        if "beta_slow" in rope:
            writer.add_rope_scaling_yarn_beta_slow(rope["beta_slow"])


def add_gemma_settings(writer: gguf.GGUFWriter, config: Json) -> None:
    family, layers = config["model_type"], config["num_hidden_layers"]
    scalar = head_size(config)
    if layers == GEMMA_27B_LAYERS[family]:
        scalar = config["hidden_size"] // config["num_attention_heads"]
    if config.get("query_pre_attn_scalar", 256) != scalar:
        raise ConversionError(f"GGUF readers assume a query_pre_attn_scalar of {scalar}")
    period = GEMMA_FULL_LAYER_PERIOD[family]
    usual = ["sliding_attention" if (i + 1) % period else "full_attention" for i in range(layers)]
    if (config.get("layer_types") or usual) != usual or (
        config.get("sliding_window_pattern", period) != period
    ):
        raise ConversionError(f"GGUF readers assume full attention in one layer of {period}")

    if config.get("attn_logit_softcapping"):
        writer.add_attn_logit_softcapping(config["attn_logit_softcapping"])
    if config.get("final_logit_softcapping"):
        writer.add_final_logit_softcapping(config["final_logit_softcapping"])
    writer.add_sliding_window(config["sliding_window"])
    if family == "gemma3_text":
        local = (config.get("rope_parameters") or {}).get("sliding_attention", {})
        theta = local.get("rope_theta", config.get("rope_local_base_freq", 1e4))
        writer.add_rope_freq_base_swa(theta)


def add_settings(writer: gguf.GGUFWriter, config: Json) -> None:
    family, heads = config["model_type"], config["num_attention_heads"]
    activation = config.get("hidden_activation") or config.get("hidden_act")
    usual = "gelu_pytorch_tanh" if family in GEMMA_27B_LAYERS else "silu"
    if activation not in (None, "xielu" if family == "apertus" else usual):
        raise ConversionError(f"GGUF cannot record the activation {activation} for {family}")
    if config.get("use_sliding_window") or config.get("use_bidirectional_attention"):
        raise ConversionError(f"GGUF cannot record this {family} model's attention mask")

    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config.get("head_dim"):
        writer.add_key_length(config["head_dim"])
        writer.add_value_length(config["head_dim"])
    add_rope(writer, config)
    if family in ("apertus", "llama", "mistral"):
        writer.add_rope_dimension_count(head_size(config))
    if family == "mistral" and config.get("sliding_window"):
        # llama.cpp neither writes nor reads this key for Mistral, so it differs past the window.
        writer.add_sliding_window(config["sliding_window"])
    if family in GEMMA_27B_LAYERS:
        add_gemma_settings(writer, config)


def splitting_name(pre_tokenizer: Json) -> str:
    """llama.cpp's name for the way in which text is split before merging."""
    steps = pre_tokenizer.get("pretokenizers", [pre_tokenizer])
    kinds = [step.get("type") for step in steps]
    if kinds == ["ByteLevel"]:
        return "gpt-2"
    if kinds == ["Digits", "ByteLevel"]:
        return "smollm"
    if kinds == ["Split", "ByteLevel"]:
        pattern = steps[0]["pattern"].get("Regex", "")
        contractions = pattern.startswith(
            "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|"
        )
        if contractions and r"|\p{N}{1,3}|" in pattern:
            return "llama-bpe"
        if r"|\p{N}|" in pattern and (contractions or r"\p{Lu}" in pattern):
            return "qwen2" if contractions else "tekken"
    raise ConversionError(
        "tokenizer.json is no byte-level BPE of a known kind; --no-tokenizer leaves it out"
    )


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting_name(tokenizer.get("pre_tokenizer") or {}))
    entries = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer["model"]["vocab"].items()}
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        entries[added["id"]] = (added["content"], kind)
    if max(entries) >= size:
        raise ConversionError(f"tokenizer.json has token {max(entries)}, but vocab_size is {size}")
    tokens = [entries.get(i, (f"[PAD{i}]", gguf.TokenType.UNUSED)) for i in range(size)]
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def interleave_halves(rows: np.ndarray, size: int) -> np.ndarray:
    """Reorders each head's rows so that rope's pairs are neighbours, not half a head apart."""
    return rows.reshape(-1, 2, size // 2, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def add_tensors(writer: gguf.GGUFWriter, folder: Path, config: Json, matrix_type: str) -> None:
    architecture, layers = ARCHITECTURES[config["model_type"]], config["num_hidden_layers"]
    names = gguf.get_tensor_name_map(architecture, layers)
    xielu: dict[str, float] = {}
    for name, stored in read_tensors(folder):
        if ".act_fn." in name:
            xielu[name] = stored.item()
            continue
        if name.endswith(".rotary_emb.inv_freq"):
            continue  # Old checkpoints store what the settings already say.
        new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if new_name is None:
            raise ConversionError(f"{config['model_type']} has no tensor {name}")
        values = stored
        if architecture == gguf.MODEL_ARCH.LLAMA and (".q_proj." in name or ".k_proj." in name):
            values = interleave_halves(stored, head_size(config))
        if config["model_type"] in GEMMA_27B_LAYERS and name.endswith("norm.weight"):
            values = stored + 1
        if values.ndim == 2 and matrix_type == "f16":
            values = values.astype(np.float16)
        writer.add_tensor(new_name, values)
    if architecture == gguf.MODEL_ARCH.APERTUS:
        for key in XIELU_PARAMETERS:
            per_layer = [xielu[f"model.layers.{i}.mlp.act_fn.{key}"] for i in range(layers)]
            writer.add_array(f"xielu.{key}", per_layer)


def convert(folder: Path, output: Path, matrix_type: str = "f32", tokenizer: bool = True) -> None:
    config = read_json(folder / "config.json")
    family = config.get("model_type")
    if family not in ARCHITECTURES:
        raise ConversionError(f"model_type '{family}' is not one of {', '.join(ARCHITECTURES)}")
    writer = gguf.GGUFWriter(
        output, gguf.MODEL_ARCH_NAMES[ARCHITECTURES[family]], use_temp_file=True
    )
    writer.add_type(gguf.GGUFType.MODEL)
    writer.add_name(folder.resolve().name)
    types = gguf.LlamaFileType
    writer.add_file_type(types.MOSTLY_F16 if matrix_type == "f16" else types.ALL_F32)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_settings(writer, config)
    if family in ("apertus", "llama", "mistral") or not tokenizer:
        writer.add_vocab_size(config["vocab_size"])
    if tokenizer:
        add_tokenizer(writer, folder, config["vocab_size"])
    else:
        writer.add_tokenizer_model("none")
    add_tensors(writer, folder, config, matrix_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--type", choices=("f32", "f16"), default="f32", help="of the matrices")
    parser.add_argument("--no-tokenizer", action="store_true", help="write the weights alone")
    args = parser.parse_args()
    try:
        convert(args.folder, args.output, args.type, not args.no_tokenizer)
    except KeyError as error:
        parser.exit(2, f"cannot convert {args.folder}: {error} is missing\n")
    except (ConversionError, OSError, ValueError, safetensors.SafetensorError) as error:
        parser.exit(2, f"cannot convert {args.folder}: {error}\n")


if __name__ == "__main__":
    main()
