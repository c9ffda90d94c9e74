"""The small networks that make_fixtures.py exports, each with a function that makes its inputs."""

import torch
from torch import nn
from torch.nn import functional as F


class Encoder(nn.Module):
    """One attention is PyTorch's own, and the other is spelled as BERT spells it."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(11, 8)
        self.norm = nn.LayerNorm(8)
        self.heads = nn.Linear(8, 24)
        self.gain = nn.Parameter(torch.ones(8))
        self.out = nn.Linear(8, 3)

    def forward(self, tokens, mask):
        x = self.norm(self.words(tokens))
        batch, length = tokens.shape
        q, k, v = self.heads(x).view(batch, length, 3, 2, 4).permute(2, 0, 3, 1, 4).unbind()
        visible = mask[:, None, None, :]
        y = F.gelu(F.scaled_dot_product_attention(q, k, v, visible.bool()))
        scores = y @ k.transpose(-1, -2) / 2 + (1 - visible.float()) * torch.finfo(x.dtype).min
        y = F.gelu(scores.softmax(-1) @ v, approximate="tanh").transpose(1, 2).flatten(2)
        y = self.gain * (y * torch.rsqrt(y.pow(2).mean(-1, keepdim=True) + 1e-6))
        return self.out(F.silu(y))


class Convolutional(nn.Module):
    """The first batch norm has a result that is larger than its weights, and the second has not."""

    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU())
        self.second = nn.Sequential(nn.Conv2d(4, 6, 3, stride=2, bias=False), nn.BatchNorm2d(6))
        self.up = nn.ConvTranspose2d(6, 2, 2, stride=2)

    def forward(self, images):
        y = self.up(self.second(F.max_pool2d(self.first(images), 2)))
        return F.interpolate(y, scale_factor=1.7, mode="bilinear", align_corners=True)


def sentences(batch):
    lengths = 5 - torch.arange(batch)[:, None]
    return torch.randint(11, (batch, 5)), (torch.arange(5) < lengths).long()


NETWORKS = {
    "encoder": (Encoder, sentences),
    "convolutional": (Convolutional, lambda batch: (torch.randn(batch, 2, 10, 10),)),
}
