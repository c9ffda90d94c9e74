#!/usr/bin/env python3
"""Write tests/models/smollm_tokens.npy: a prompt, then transformers' 32 greedy tokens after it.

Takes the model's name or folder, by default SmolLM2-135M-Instruct. Needs torch and transformers.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers

PROMPT = "The lighthouse keeper climbed the 112 steps every evening, because"
STEPS = 32


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompt = tokenizer(PROMPT, return_tensors="pt")
    tokens = model.generate(**prompt, max_new_tokens=STEPS, do_sample=False, eos_token_id=None)[0]
    print(tokenizer.decode(tokens))
    np.save(Path(__file__).parents[1] / "tests/models/smollm_tokens.npy", tokens.int().numpy())


if __name__ == "__main__":
    main()
