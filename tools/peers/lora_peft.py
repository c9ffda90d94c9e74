#!/usr/bin/env python3
"""LoRA training in PyTorch with peft, as `ferrule finetune --holdout 0` does it in one batch.

It is that command's peer for speed, memory and losses. Every step takes all of the data's lines.
Prints one JSON line for each step.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

IGNORED = -100


def labelled(tokenizer: Any, record: dict[str, Any]) -> tuple[list[int], list[int]]:
    """The tokens, and each again or IGNORED."""
    if "text" in record:
        ids = [*tokenizer(record["text"])["input_ids"], tokenizer.eos_token_id]
        return ids, ids

    def render(messages: list[Any], prompt: bool) -> list[int]:
        chat = tokenizer.apply_chat_template(messages, add_generation_prompt=prompt)
        return list(chat["input_ids"])

    ids = render(record["messages"], prompt=False)
    labels = [IGNORED] * len(ids)
    end = 0
    for index, message in enumerate(record["messages"]):
        if message["role"] == "assistant":
            start = len(render(record["messages"][:index], prompt=True))
            end = ids.index(tokenizer.eos_token_id, start) + 1
            labels[start:end] = ids[start:end]
    return ids[:end], labels[:end]


def padded(rows: list[list[int]], padding: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [padding] * (width - len(row)) for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--adapter", required=True, help="the one to start from")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    lines = args.data.read_text(encoding="utf-8").splitlines()
    examples = [labelled(tokenizer, json.loads(line)) for line in lines]
    # Padding follows the tokens, so causal attention needs no mask for it.
    inputs = padded([ids[:-1] for ids, _ in examples], 0)
    targets = padded([labels[1:] for _, labels in examples], IGNORED)

    base = transformers.AutoModelForCausalLM.from_pretrained(args.model, dtype=args.dtype)
    model = peft.PeftModel.from_pretrained(base, args.adapter, is_trainable=True)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(trained, fused=True)
    for step in range(args.steps):
        start = time.perf_counter()
        optimizer.param_groups[0]["lr"] = args.lr * (1 - step / args.steps)
        loss = torch.nn.functional.cross_entropy(
            model(inputs, use_cache=False).logits.flatten(0, 1).float(), targets.flatten()
        )
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        optimizer.zero_grad()
        report = {
            "step": step + 1,
            "loss": loss.item(),
            "tokens": sum(len(ids) - 1 for ids, _ in examples),
            "seconds": time.perf_counter() - start,
        }
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
