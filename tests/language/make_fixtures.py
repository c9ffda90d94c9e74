#!/usr/bin/env python3
"""Write fixtures/: tiny random models of each family, and the logits that transformers gives them.

NAME/ is the Hugging Face folder, NAME.gguf its f32 conversion, and NAME.tokens.npy and
NAME.logits.npy an input with the f32 logits of every position. Arguments limit it to those
names. Needs torch, transformers and gguf.
"""

import json
import shutil
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers
from tokenizers import pre_tokenizers

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools/fixtures"))
import hf_to_gguf

FOLDER = Path(__file__).resolve().parent / "fixtures"
COMMON = {
    "vocab_size": 48,
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    # Large enough that a wrong epsilon shows.
    "rms_norm_eps": 1e-2,
    "tie_word_embeddings": False,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
# With these thetas and head sizes, some frequencies are kept, some blended and some divided.
LLAMA3_SCALING = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
GEMMA = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "head_dim": 8,
    "query_pre_attn_scalar": 8,
    "hidden_activation": "gelu_pytorch_tanh",
    "sliding_window": 7,
    "tie_word_embeddings": True,
}
SMALL = {"hidden_size": 16, "intermediate_size": 16, "head_dim": 8}
# 40 tokens reach the third step of the queries' scale.
MINISTRAL3 = {
    **SMALL,
    "tie_word_embeddings": True,
    "rope_parameters": {
        "rope_type": "yarn",
        "rope_theta": 100.0,
        "factor": 8.0,
        "original_max_position_embeddings": 16,
        "beta_fast": 2.0,
        "beta_slow": 0.5,
        "mscale": 1.0,
        "mscale_all_dim": 1.0,
        "llama_4_scaling_beta": 0.4,
    },
}
PIXTRAL = {
    "model_type": "pixtral",
    "hidden_size": 4,
    "intermediate_size": 4,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "image_size": 4,
    "patch_size": 2,
}
LLAMA3_SPLITTING = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


@dataclass(frozen=True)
class Fixture:
    model_type: str
    settings: dict[str, Any]
    dtype: torch.dtype = torch.float32
    tokens: int = 40
    sharded: bool = False
    tokenizer: bool = False
    gguf: bool = True
    beside_vision: bool = False


FIXTURES = {
    "apertus": Fixture(
        "apertus",
        {
            "num_hidden_layers": 3,
            "hidden_act": "xielu",
            "rope_theta": 200.0,
            "rope_scaling": {**LLAMA3_SCALING, "type": "llama3"},
            "qk_norm": True,
            "post_norm": False,
        },
        dtype=torch.bfloat16,
    ),
    "llama2": Fixture(
        "llama",
        {
            "num_key_value_heads": 4,
            "rope_theta": 10000.0,
            "rope_scaling": {"type": "linear", "factor": 2.0},
        },
        sharded=True,
    ),
    "llama3": Fixture(
        "llama",
        {
            "vocab_size": 272,
            "max_position_embeddings": 512,
            "tie_word_embeddings": True,
            "rope_parameters": {"rope_theta": 100.0, **LLAMA3_SCALING},
        },
        tokenizer=True,
    ),
    # Long enough for several batches of a prompt.
    "mistral": Fixture(
        "mistral",
        {
            "vocab_size": 32,
            "head_dim": 12,
            "num_key_value_heads": 1,
            "max_position_embeddings": 1024,
            "sliding_window": 11,
            "rope_theta": 1e6,
        },
        tokens=530,
    ),
    "qwen2": Fixture(
        "qwen2",
        {
            "rope_theta": 100.0,
            "rope_scaling": {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32},
            # Qwen's real configurations name a window that they do not use.
            "sliding_window": 5,
            "use_sliding_window": False,
            "max_window_layers": 1,
        },
        dtype=torch.float16,
    ),
    "qwen3": Fixture(
        "qwen3",
        {
            "head_dim": 16,
            "tie_word_embeddings": True,
            "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
        },
    ),
    "gemma2": Fixture(
        "gemma2",
        {
            **GEMMA,
            "num_hidden_layers": 3,
            "hidden_act": "gelu_pytorch_tanh",
            "attn_logit_softcapping": 3.0,
            "final_logit_softcapping": 4.0,
            "rope_theta": 10000.0,
        },
    ),
    "gemma3": Fixture(
        "gemma3_text",
        {
            **GEMMA,
            "num_hidden_layers": 7,
            "sliding_window_pattern": 6,
            "rope_theta": 1e6,
            "rope_local_base_freq": 10000.0,
            "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        },
    ),
    "llama_biases": Fixture(
        "llama",
        {
            "attention_bias": True,
            "mlp_bias": True,
            "head_dim": 10,
            "rope_parameters": {
                "rope_type": "yarn",
                "rope_theta": 50.0,
                "factor": 2.0,
                "original_max_position_embeddings": 64,
                "beta_fast": 4.0,
                "beta_slow": 2.0,
            },
        },
    ),
    "smollm3": Fixture(
        "smollm3",
        {
            **SMALL,
            "num_hidden_layers": 5,
            "max_window_layers": 28,
            "rope_theta": 100.0,
            "rope_scaling": {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32},
        },
    ),
    # Ministral 8B is published as a Mistral with layer types.
    "ministral": Fixture(
        "mistral",
        {
            "head_dim": 8,
            "num_hidden_layers": 3,
            "sliding_window": 6,
            "layer_types": ["full_attention", "sliding_attention", "sliding_attention"],
        },
    ),
    "ministral3": Fixture("ministral3", MINISTRAL3),
    # As in DeepSeek-R1-0528-Qwen3, but the tokens go past the stated maximum.
    "yarn_attn_factor": Fixture(
        "qwen3",
        {
            **SMALL,
            "max_position_embeddings": 32,
            "rope_theta": 100.0,
            "rope_scaling": {
                "rope_type": "yarn",
                "factor": 4.0,
                "original_max_position_embeddings": 32,
                "attn_factor": 0.8782488562869419,
            },
        },
    ),
    # Settings that only a folder can hold.
    "mistral3": Fixture("ministral3", MINISTRAL3, gguf=False, beside_vision=True),
    "smollm3_window": Fixture(
        "smollm3",
        {
            **SMALL,
            "no_rope_layers": [0, 1, 1, 1],
            "sliding_window": 5,
            "use_sliding_window": True,
        },
        gguf=False,
    ),
    "qwen2_window": Fixture(
        "qwen2",
        {"sliding_window": 5, "use_sliding_window": True, "max_window_layers": 1},
        gguf=False,
    ),
    "gemma3_layer_types": Fixture(
        "gemma3_text",
        {
            **GEMMA,
            "query_pre_attn_scalar": 14,
            "final_logit_softcapping": 4.0,
            "layer_types": ["full_attention", "sliding_attention"],
            "rope_parameters": {
                "full_attention": {"rope_type": "linear", "factor": 2.0, "rope_theta": 500.0},
                "sliding_attention": {"rope_type": "default", "rope_theta": 50.0},
            },
        },
        gguf=False,
    ),
}


def randomize(model: torch.nn.Module, is_gemma: bool) -> None:
    """Activations stay near 1, and attention scores spread over several units."""
    for name, parameter in model.named_parameters():
        if name.endswith("norm.weight"):
            parameter.uniform_(0.5, 1.5).sub_(1 if is_gemma else 0)
        elif parameter.ndim == 1:
            parameter.normal_(0, 0.5)
        else:
            gain = 1.4 if "q_proj" in name or "k_proj" in name else 1
            parameter.normal_(0, gain * parameter.shape[1] ** -0.5)


def vary_xielu(model: torch.nn.Module) -> None:
    _, second, third = (layer.mlp for layer in model.model.layers)
    second.act_fn.beta.fill_(0.375)
    second.act_fn.eps.fill_(-0.25)
    # Softplus overflows here unless it returns its argument.
    third.act_fn.alpha_p.fill_(96)
    third.down_proj.weight.div_(128)


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")


def write_tokenizer(folder: Path) -> None:
    """4 control tokens, the 256 bytes and 12 merges."""
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|pad|>"]
    pairs = "Ġ t,h e,Ġt he,i n,e r,Ġ a,o n,l l,l o,u s,us er,s t"
    merges = [tuple(pair.split()) for pair in pairs.split(",")]
    texts = special + sorted(pre_tokenizers.ByteLevel.alphabet()) + ["".join(m) for m in merges]
    vocabulary = {text: index for index, text in enumerate(texts)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, merges, ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(tokenizers.Regex(LLAMA3_SPLITTING), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    write_json(
        folder / "tokenizer_config.json",
        {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "add_bos_token": False,
            "bos_token": "<|im_start|>",
            "eos_token": "<|im_end|>",
            "chat_template": CHATML,
        },
    )


def write_fixture(name: str, fixture: Fixture) -> None:
    torch.manual_seed(zlib.crc32(name.encode()))
    folder = FOLDER / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    settings = {"model_type": fixture.model_type, **COMMON, **fixture.settings}
    kind = transformers.AutoModelForCausalLM
    if fixture.beside_vision:
        settings = {"model_type": "mistral3", "text_config": settings, "vision_config": PIXTRAL}
        kind = transformers.AutoModelForImageTextToText
    write_json(folder / "config.json", settings)
    config = transformers.AutoConfig.from_pretrained(folder)
    model = kind.from_config(config)
    randomize(model, fixture.model_type.startswith("gemma"))
    if fixture.model_type == "apertus":
        vary_xielu(model)
    model.to(fixture.dtype).save_pretrained(
        folder, max_shard_size="30KB" if fixture.sharded else "1GB"
    )
    # Saving turns rope settings into the newest spelling, but published models have both.
    saved = hf_to_gguf.read_json(folder / "config.json")
    for key in ("rope_parameters", "layer_types", "_sliding_window_pattern"):
        saved.pop(key, None)
    write_json(folder / "config.json", saved | settings)
    if fixture.tokenizer:
        write_tokenizer(folder)
    if fixture.gguf:
        hf_to_gguf.convert(folder, FOLDER / f"{name}.gguf", tokenizer=fixture.tokenizer)

    # Only eager attention applies soft caps. float() also widens xIELU's bf16 parameters.
    model = kind.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager").float()
    tokens = torch.randint(config.get_text_config().vocab_size, (1, fixture.tokens))
    logits = model(tokens).logits[0]
    np.save(FOLDER / f"{name}.tokens.npy", tokens[0].int().numpy())
    np.save(FOLDER / f"{name}.logits.npy", logits.numpy())
    print(f"{name}: logits have a deviation of {logits.std():.2f}")


def main() -> None:
    transformers.logging.disable_progress_bar()
    with torch.no_grad():
        for name in sys.argv[1:] or FIXTURES:
            write_fixture(name, FIXTURES[name])


if __name__ == "__main__":
    main()
