#!/usr/bin/env python3
"""Write adapters/: random LoRA adapters for models of fixtures/, and the logits that PEFT gives.

NAME/ is the adapter, and NAME.logits.npy the last logits of its model's tokens. Needs torch,
transformers and peft.
"""

import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
import transformers

HERE = Path(__file__).resolve().parent
FOLDER = HERE / "adapters"
# The model, and the options of LoraConfig.
ADAPTERS: dict[str, tuple[str, dict[str, Any]]] = {
    "all_linear": ("llama_biases", {"r": 2, "lora_alpha": 3, "target_modules": "all-linear"}),
    "patterns": (
        "smollm3",
        {
            "r": 3,
            "lora_alpha": 2,
            "use_rslora": True,
            "target_modules": ["q_proj", "self_attn.k_proj", "down_proj"],
            "exclude_modules": ["layers.1.mlp.down_proj"],
            "layers_to_transform": [1, 3],
            "rank_pattern": {"^model.layers.3.self_attn.q_proj": 1, "k_proj": 4, "proj": 7},
            "alpha_pattern": {r"layers\.[13]\.mlp\..*": 5, "down_proj": 9},
        },
    ),
    # The output matrix is tied here, and PEFT stores a copy of it.
    "output": ("qwen3", {"r": 2, "target_modules": r"lm_head|.*\.0\..*[qv]_proj"}),
    # Tied tables that are trained whole: both, either, and as one.
    "saved_both": ("qwen3", {"r": 1, "modules_to_save": ["lm_head", "embed_tokens"]}),
    "saved_output": ("qwen3", {"r": 1, "modules_to_save": ["lm_head"]}),
    "saved_embeddings": ("qwen3", {"r": 1, "modules_to_save": ["embed_tokens"]}),
    "saved_tied": ("qwen3", {"r": 1, "modules_to_save": ["lm_head"], "ensure_weight_tying": True}),
    # It reaches the vision tower too.
    "vision": ("mistral3", {"r": 2, "lora_alpha": 2, "target_modules": ["q_proj", "up_proj"]}),
}


def write_adapter(name: str, base: str, options: dict[str, Any]) -> None:
    torch.manual_seed(zlib.crc32(name.encode()))
    kind = transformers.AutoModelForCausalLM
    if base == "mistral3":
        kind = transformers.AutoModelForImageTextToText

    def load_base() -> Any:
        return kind.from_pretrained(HERE / "fixtures" / base, attn_implementation="eager")

    model = peft.get_peft_model(load_base(), peft.LoraConfig(task_type="CAUSAL_LM", **options))
    for parameter_name, parameter in model.named_parameters():
        if "lora_B" in parameter_name:
            parameter.normal_(0, 0.2)
        elif "modules_to_save" in parameter_name:
            parameter.add_(torch.randn_like(parameter), alpha=0.05)
    model.peft_config["default"].base_model_name_or_path = None
    model.base_model.model.name_or_path = base
    model.save_pretrained(FOLDER / name)
    (FOLDER / name / "README.md").unlink()

    tokens = torch.from_numpy(np.load(HERE / "fixtures" / f"{base}.tokens.npy"))[None].long()
    logits = peft.PeftModel.from_pretrained(load_base(), FOLDER / name)(tokens).logits[0, -1:]
    np.save(FOLDER / f"{name}.logits.npy", logits.numpy())
    change = (logits - load_base()(tokens).logits[0, -1:]).abs().max()
    print(f"{name}: changes a logit by up to {change:.2f}")


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    transformers.logging.disable_progress_bar()
    with torch.no_grad():
        for name, (base, options) in ADAPTERS.items():
            write_adapter(name, base, options)


if __name__ == "__main__":
    main()
