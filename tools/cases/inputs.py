"""Random operands."""

import math
import random

import torch
from torch import Tensor


def size(low: int = 2, high: int = 5) -> int:
    return random.randint(low, high)


def x(*shape: int) -> Tensor:
    return torch.randn(shape)


def weight(*shape: int) -> Tensor:
    return torch.randn(shape) / math.sqrt(math.prod(shape[1:]))


def indices(high: int, *shape: int) -> Tensor:
    return torch.randint(high, shape, dtype=torch.int32)
