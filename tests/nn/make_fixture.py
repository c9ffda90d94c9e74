"""Writes from_pytorch.safetensors, beside this script: what PyTorch gives for the tests here."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn, optim
from torch.optim import lr_scheduler

tensors: dict[str, Tensor] = {}


class Wired(nn.Module):
    """Children and parameters by name, and a function of the module and its input."""

    def __init__(
        self, wiring: Callable[["Wired", Tensor], Tensor], **parts: nn.Module | nn.Parameter
    ) -> None:
        super().__init__()
        self.wiring = wiring
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x: Tensor) -> Tensor:
        return self.wiring(self, x)


class SelfAttention(nn.MultiheadAttention):
    def __init__(self, causal: bool, bias: bool) -> None:
        super().__init__(8, 2, bias=bias, batch_first=True)
        self.causal = causal

    def forward(self, x: Tensor) -> Tensor:
        mask = torch.ones(x.shape[1], x.shape[1]).triu(1).bool() if self.causal else None
        return super().forward(x, x, x, attn_mask=mask)[0]


def empty(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape))


def grouped_attention(module: Wired, x: Tensor) -> Tensor:
    heads = F.linear(x, module.in_proj_weight, module.in_proj_bias).unflatten(2, (8, 2))
    query, key, value = heads.transpose(1, 2).split([4, 2, 2], 1)
    mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
    return module.out_proj(mixed.transpose(1, 2).flatten(2))


def locally_connected(module: Wired, x: Tensor) -> Tensor:
    windows = F.unfold(x, (2, 3), padding=(0, 1), stride=(1, 2)).unflatten(2, (2, 3))
    return torch.einsum("nkhw,hwok->nohw", windows, module.weight.flatten(3)) + module.bias


def xielu(_: Wired, x: Tensor) -> Tensor:
    return 0.5 * x + torch.where(x > 0, 0.3 * x * x, 0.8 * (x.clamp(max=-1e-6).expm1() - x))


def keep(prefix: str, named: Iterable[tuple[str, Tensor]]) -> None:
    for name, value in named:
        if not name.endswith("num_batches_tracked"):
            tensors[f"{prefix}/{name}"] = value.detach().clone().contiguous()


def network(name: str, module: nn.Module, x: Tensor | tuple[int, ...]) -> None:
    """One training call with its gradients, a second on another input, and one in eval mode."""
    for parameter in module.parameters():
        nn.init.uniform_(parameter, -1, 1)
    if not isinstance(x, Tensor):
        x = torch.randn(x, requires_grad=True)
    keep(f"{name}/before", module.state_dict().items())
    output = module(x)
    upstream = torch.randn(output.shape)
    output.backward(upstream)
    keep(name, {"input": x, "output": output, "upstream": upstream}.items())
    sources = [*module.named_parameters(remove_duplicate=False), ("input", x)]
    keep(f"{name}/gradient", [(path, p.grad) for path, p in sources if p.grad is not None])
    if list(module.buffers()):
        module(2 * x + 1)
        keep(f"{name}/after", module.named_buffers())
        keep(name, [("eval", module.eval()(x))])


def steps(
    name: str,
    make: Callable[[list[nn.Parameter]], optim.Optimizer],
    clip: Callable[[list[nn.Parameter]], object] = lambda _: None,
) -> None:
    """Four steps on the sum of the squares of two parameters."""
    first = nn.Parameter(torch.tensor([1, -2, 0.5]))
    second = nn.Parameter(torch.tensor([0.25, -0.125]))
    optimizer = make([first, second])
    for _ in range(4):
        optimizer.zero_grad()
        (first.square().sum() + second.square().sum()).backward()
        clip([first, second])
        optimizer.step()
    keep("steps", [(name, torch.cat([first, second]))])


def rates(name: str, make: Callable[[optim.Optimizer], lr_scheduler.LRScheduler]) -> None:
    optimizer = optim.SGD([empty(1)], lr=0.5)
    schedule = make(optimizer)
    seen = []
    for _ in range(9):
        seen.append(schedule.get_last_lr()[0])
        optimizer.step()
        schedule.step()
    keep("rates", [(name, torch.tensor(seen))])


def warm_cosine(optimizer: optim.Optimizer) -> lr_scheduler.LRScheduler:
    rise = lr_scheduler.LinearLR(optimizer, start_factor=1 / 4, total_iters=3)
    fall = lr_scheduler.CosineAnnealingLR(optimizer, 5, eta_min=0.05)
    return lr_scheduler.SequentialLR(optimizer, [rise, fall], [3])


torch.manual_seed(0)
IMAGES = (2, 2, 3, 5)
TOKENS = (2, 3, 8)
ROWS = (2, 4)
INDICES = torch.tensor([[0, 4, 4], [2, 1, 0]])

network("conv3d", nn.Conv3d(2, 2, (1, 2, 2), padding=(0, 1, 0)), (2, 2, 2, 2, 3))
network("conv_transpose1d", nn.ConvTranspose1d(2, 3, 3, 2, 1, output_padding=1), (2, 2, 3))
network("conv_transpose2d", nn.ConvTranspose2d(2, 4, 2, dilation=(2, 1), groups=2), (2, 2, 2, 2))
network(
    "locally_connected2d",
    Wired(locally_connected, weight=empty(2, 3, 2, 2, 2, 3), bias=empty(2, 2, 3)),
    IMAGES,
)
network("embedding", nn.Embedding(5, 3), INDICES)
network("attention", SelfAttention(causal=False, bias=True), TOKENS)
network("causal_attention", SelfAttention(causal=True, bias=False), TOKENS)
network(
    "grouped_attention",
    Wired(
        grouped_attention,
        in_proj_weight=empty(16, 8),
        in_proj_bias=empty(16),
        out_proj=nn.Linear(8, 8),
    ),
    TOKENS,
)
network("layer_norm", nn.LayerNorm(8), TOKENS)
network("wide_layer_norm", nn.LayerNorm((3, 8), eps=0.1, bias=False), TOKENS)
network("plain_layer_norm", nn.LayerNorm((3, 8), elementwise_affine=False), TOKENS)
network("rms_norm", nn.RMSNorm(8), TOKENS)
network("batch_norm", nn.BatchNorm2d(2), IMAGES)
network("plain_batch_norm", nn.BatchNorm1d(2, eps=0.01, momentum=0.3, affine=False), (4, 2))
network("max_pool2d", nn.MaxPool2d(3, 2, 1), IMAGES)
network("avg_pool2d", nn.AvgPool2d(2, ceil_mode=True), IMAGES)
network("global_avg_pool", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), IMAGES)
network("upsample2d", nn.Upsample(scale_factor=2), (2, 1, 2, 2))
network("bilinear", nn.Upsample(scale_factor=(1.5, 2), mode="bilinear"), (2, 1, 2, 2))
network("reshape", nn.Unflatten(1, (2, 2)), ROWS)
network("leaky_relu", nn.LeakyReLU(0.2), ROWS)
network("elu", nn.ELU(0.5), ROWS)
network("sigmoid", nn.Sigmoid(), ROWS)
network("tanh", nn.Tanh(), ROWS)
network("silu", nn.SiLU(), ROWS)
network("gelu", nn.GELU(), ROWS)
network("tanh_gelu", nn.GELU("tanh"), ROWS)
network("xielu", Wired(xielu), ROWS)
network("softmax", nn.Softmax(-1), ROWS)
network("log_softmax", nn.LogSoftmax(0), ROWS)
network(
    "residual",
    Wired(lambda m, x: m.body(x) + x, body=nn.Sequential(nn.Linear(4, 4), nn.Tanh())),
    ROWS,
)
network(
    "shortcut",
    Wired(
        lambda m, x: m.body(x) + m.downsample(x),
        body=nn.Sequential(nn.Conv2d(2, 3, 3, 2, 1, bias=False), nn.BatchNorm2d(3), nn.ReLU()),
        downsample=nn.Conv2d(2, 3, 1, 2),
    ),
    IMAGES,
)
network(
    "parallel_sum",
    Wired(lambda m, x: m.left(x) + x + m.right(x), left=nn.Linear(4, 4), right=nn.Linear(4, 4)),
    ROWS,
)
network(
    "parallel_concat",
    Wired(
        lambda m, x: torch.cat([m.left(x), x, m.right(x)], 1),
        left=nn.Linear(4, 1),
        right=nn.Linear(4, 2),
    ),
    ROWS,
)
words, head = nn.Embedding(5, 3), nn.Linear(3, 5)
head.weight = words.weight
network("tied", nn.Sequential(OrderedDict(words=words, bend=nn.Tanh(), head=head)), INDICES)

steps("adamw", partial(optim.AdamW, lr=0.1))
steps("tuned_adamw", partial(optim.AdamW, lr=0.1, betas=(0.8, 0.9), eps=1e-3, weight_decay=0.5))
steps("momentum", partial(optim.SGD, lr=0.1, momentum=0.9))
steps("by_norm", partial(optim.SGD, lr=0.2), partial(nn.utils.clip_grad_norm_, max_norm=2.5))
steps("by_value", partial(optim.SGD, lr=0.2), partial(nn.utils.clip_grad_value_, clip_value=1.5))
rates("cosine", partial(lr_scheduler.CosineAnnealingLR, T_max=8))
rates("warm_cosine", warm_cosine)
rates("step", partial(lr_scheduler.StepLR, step_size=3, gamma=0.5))

save_file(tensors, Path(__file__).with_name("from_pytorch.safetensors"))
