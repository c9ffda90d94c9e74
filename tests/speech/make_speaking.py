"""Writes a tiny random Voxtral TTS in Mistral's layout, and what mlx-audio makes it say.

Run it with no arguments, after tests/tokenizer/make_tekken.py. It needs the packages mlx-audio,
mlx[cpu], mistral-common[audio] and torch.
"""

import itertools
import json
from pathlib import Path
from typing import Any
from unittest import mock

import mlx.core as mx
import numpy as np
import torch
from mlx.utils import tree_flatten
from mlx_audio.tts.models.voxtral_tts.voxtral_tts import Model, ModelConfig

FIXTURES = Path(__file__).parent / "fixtures"
FOLDER = FIXTURES / "voxtral_tts"
TEXT = " The  ferrule\nholds the [AUDIO] handle"
# More than the codec decodes at once.
LONG_FRAMES = 70
CODES = {"semantic_codebook_size": 20, "acoustic_codebook_size": 7}
PARAMS = {
    "model_type": "voxtral_tts",
    **{"dim": 16, "n_layers": 2, "head_dim": 6, "hidden_dim": 24, "n_heads": 4, "n_kv_heads": 2},
    **{"rope_theta": 1000.0, "norm_eps": 1e-3, "vocab_size": 384, "tied_embeddings": True},
    "multimodal": {
        "audio_model_args": {
            **CODES,
            "n_acoustic_codebook": 5,
            "audio_encoding_args": {"sampling_rate": 24000, "codebook_pattern": "parallel"},
            "acoustic_transformer_args": {
                **{"dim": 16, "n_layers": 2, "head_dim": 8, "hidden_dim": 20},
                **{"n_heads": 2, "n_kv_heads": 1, "sigma_max": 0.5},
            },
        },
        "audio_tokenizer_args": {
            **CODES,
            **{"pretransform_patch_size": 6, "semantic_dim": 4, "acoustic_dim": 5},
            **{"dim": 8, "hidden_dim": 12, "head_dim": 2, "n_heads": 6, "n_kv_heads": 3},
            "decoder_transformer_lengths_str": "2,1,1,2",
        },
    },
}
# From mlx-audio's names to the published ones.
NAMES = {
    "language_model.model.model.": "",
    "embed_tokens": "mm_audio_embeddings.tok_embeddings",
    "audio_codebook_embeddings": "mm_audio_embeddings.audio_codebook_embeddings",
    **{f"self_attn.{letter}_proj": f"attention.w{letter}" for letter in "qkvo"},
    **{"mlp.gate_proj": "feed_forward.w1", "mlp.down_proj": "feed_forward.w2"},
    **{"mlp.up_proj": "feed_forward.w3", "input_layernorm": "attention_norm"},
    "post_attention_layernorm": "ffn_norm",
}


def published_name(name: str) -> str:
    for part, published in NAMES.items():
        name = name.replace(part, published)
    return name


def random_weights(model: Any, random: Any) -> dict[str, Any]:
    weights = {}
    for name, parameter in tree_flatten(model.parameters()):
        values = random.standard_normal(parameter.shape)
        if parameter.ndim == 1 or name.endswith("original0"):
            values = 1 + 0.2 * values
        elif "embed" not in name:
            values /= np.sqrt(values[0].size)
        if name.endswith("output_proj.conv.parametrizations.weight.original0"):
            values *= 0.05
        weights[published_name(name)] = mx.array(values.astype(np.float32)).astype(mx.bfloat16)
    return weights


def say(model: Any, voice: str, noise: Any) -> Any:
    rows = iter(noise)
    with mock.patch.object(mx.random, "normal", lambda shape: mx.array(next(rows)[None])):
        return np.array(next(model.generate(TEXT, voice, max_tokens=len(noise))).audio)


def write_voices(random: Any) -> dict[str, Any]:
    (FOLDER / "voice_embedding").mkdir(parents=True, exist_ok=True)
    rows = torch.from_numpy(random.standard_normal((8, 16))).bfloat16()
    # Mistral publishes files of torch.save, and mlx-audio's conversions have safetensors.
    torch.save(rows[3:], FOLDER / "voice_embedding/casual_male.pt")
    wide = mx.array(rows.float().numpy())
    mx.save_safetensors(str(FOLDER / "voice_embedding/fr_female"), {"embedding": wide[:3]})
    torch.save({"embedding": rows[:1].clone()}, FIXTURES / "dictionary.pt")
    torch.save(rows[:2].clone().T, FIXTURES / "transposed.pt")
    return {"casual_male": wide[3:]}


def main() -> None:
    voices = write_voices(np.random.default_rng(0))
    (FOLDER / "params.json").write_text(json.dumps(PARAMS, indent=1) + "\n")
    (FOLDER / "tekken.json").unlink(missing_ok=True)
    (FOLDER / "tekken.json").symlink_to("../../../tokenizer/fixtures/mistral/tekken.json")
    model = Model.post_load_hook(Model(ModelConfig.from_dict(PARAMS)), FOLDER)
    model._voice_embeddings |= voices
    noise = np.random.default_rng(1).standard_normal((LONG_FRAMES, 5), dtype=np.float32)
    # A seed with which one voice ends by itself, and the other goes on.
    for seed in itertools.count():
        weights = random_weights(model, np.random.default_rng(seed))
        wide = {name: values.astype(mx.float32) for name, values in weights.items()}
        model.load_weights(list(model.sanitize(wide).items()))
        try:
            short = say(model, "fr_female", noise[:20])
        except RuntimeError:
            continue
        if 3 * 48 < len(short) < 20 * 48:
            try:
                long = say(model, "casual_male", noise)
            except RuntimeError:
                continue
            if len(long) == LONG_FRAMES * 48:
                break
    mx.save_safetensors(str(FOLDER / "consolidated"), weights)
    for name, values in (("noise", noise), ("casual_male", long), ("fr_female", short)):
        np.save(FIXTURES / f"{name}.npy", values)


if __name__ == "__main__":
    main()
