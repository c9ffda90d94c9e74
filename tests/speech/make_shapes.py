"""Records the settings and the tensors' shapes of the real Voxtral models, without their weights.

Run it with no arguments. It needs what make_listening.py and make_speaking.py need.
"""

import json
import re
from typing import Any

import torch
from make_speaking import FIXTURES, Model, ModelConfig, published_name, tree_flatten
from transformers import VoxtralConfig, VoxtralForConditionalGeneration

SMALL = {"hidden_size": 5120, "intermediate_size": 32768, "num_hidden_layers": 40}


def described(config: dict[str, Any], shapes: dict[str, Any]) -> dict[str, Any]:
    """The layers of one kind share a name with `#`, whose list starts with their number."""
    tensors: dict[str, list[int]] = {}
    for name, shape in shapes.items():
        tensors.setdefault(re.sub(r"layers\.\d+", "layers.#", name), [0, *shape])[0] += 1
    return {"config": config, "tensors": tensors}


def listening(text_config: dict[str, int]) -> dict[str, Any]:
    with torch.device("meta"):
        model = VoxtralForConditionalGeneration(VoxtralConfig(text_config=text_config))
    shapes = {name: values.shape for name, values in model.state_dict().items()}
    return described({"model_type": "voxtral", "text_config": text_config}, shapes)


def speaking() -> dict[str, Any]:
    # mlx-audio's defaults are the published sizes, and it computes no weight until that is read.
    parameters = tree_flatten(Model(ModelConfig()).parameters())
    shapes = {published_name(name): values.shape for name, values in parameters}
    return described({"model_type": "voxtral_tts"}, shapes)


def main() -> None:
    models = {"mini": listening({}), "small": listening(SMALL), "tts": speaking()}
    (FIXTURES / "real_shapes.json").write_text(json.dumps(models, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
