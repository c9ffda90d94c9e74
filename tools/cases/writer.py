"""Evaluates an op in PyTorch, and writes the call as a case file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from case_file import write_case
from torch import Tensor

TOLERANCE = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2, torch.int32: 0}


@dataclass
class Run:
    output: Path = field(default_factory=Path)
    seed: int = 0
    written: Counter[str] = field(default_factory=Counter)


run = Run()


def path_for(group: str, op: str) -> Path:
    run.written[op] += 1
    return run.output / group / f"{op}_{run.written[op]:02}.safetensors"


def case(
    group: str,
    op: str,
    fn: Callable[..., Tensor],
    *inputs: Tensor,
    grad: bool = True,
    exact: bool = False,
    out_dtype: torch.dtype | None = None,
    **attrs: Any,
) -> None:
    """Evaluate fn(*inputs, **attrs) in 64 bits; float32 cases also get gradients."""
    dtype = out_dtype or inputs[0].dtype
    grad = grad and dtype == torch.float32
    wide = [t.double().requires_grad_(grad) if t.is_floating_point() else t.long() for t in inputs]
    output = fn(*wide, **attrs)
    upstream, grads = None, {}
    if grad:
        upstream = torch.randn(output.shape)
        output.backward(upstream.double())
        grads = {i: t.grad.float() for i, t in enumerate(wide) if t.grad is not None}
    tolerance = 0 if exact else TOLERANCE[dtype]
    write_case(
        path_for(group, op),
        op,
        attrs,
        inputs,
        [output.to(dtype)],
        rtol=tolerance,
        atol=tolerance,
        upstream=upstream,
        grads=grads,
    )


def refused(group: str, op: str, *inputs: Tensor, **attrs: Any) -> None:
    write_case(path_for(group, op), op, attrs, inputs, [], extra={"error": "true"})
