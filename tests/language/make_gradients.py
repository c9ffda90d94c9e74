#!/usr/bin/env python3
"""Write gradients/: for a model of each family, a random adapter, and PEFT's loss and gradients.

The loss counts the tokens of fixtures/NAME.tokens.npy from the fourth on. Needs torch,
transformers and peft.
"""

from pathlib import Path

import numpy as np
import peft
import safetensors.torch
import torch
import transformers

HERE = Path(__file__).resolve().parent
FAMILIES = (
    "apertus gemma2 gemma3 llama3 llama_biases ministral ministral3 mistral mistral3 qwen2 qwen3 "
    "smollm3"
)


def write_gradients(name):
    torch.manual_seed(0)
    kind, targets = transformers.AutoModelForCausalLM, "all-linear"
    if name == "mistral3":
        kind, targets = transformers.AutoModelForImageTextToText, r".*language_model.*_proj"
    base = kind.from_pretrained(
        HERE / "fixtures" / name, attn_implementation="eager", dtype=torch.float32
    )
    model = peft.get_peft_model(base, peft.LoraConfig(r=1, lora_alpha=2, target_modules=targets))
    trained = {key: value for key, value in model.named_parameters() if value.requires_grad}
    for parameter in trained.values():
        torch.nn.init.normal_(parameter, 0, 0.2)
    tokens = torch.tensor(np.load(HERE / "fixtures" / f"{name}.tokens.npy")).long()
    logits = model(input_ids=tokens[None]).logits[0]
    loss = torch.nn.functional.cross_entropy(logits[2:-1], tokens[3:])
    loss.backward()
    # Each tensor is a parameter, and then its gradient.
    tensors = {
        key.replace(".default", ""): torch.stack([value.detach(), value.grad])
        for key, value in trained.items()
    }
    tensors["loss"] = loss.detach()
    safetensors.torch.save_file(tensors, HERE / "gradients" / f"{name}.safetensors")


if __name__ == "__main__":
    (HERE / "gradients").mkdir(exist_ok=True)
    for family in FAMILIES.split():
        write_gradients(family)
