"""Writes the files that pytorch_weights.cpp reads, beside this script."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3, stride=2, padding=1)
        self.norm = nn.BatchNorm2d(4)
        self.fc = nn.Linear(4 * 4 * 4, 5)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.fc(self.norm(self.conv(x)).relu().flatten(1))


torch.manual_seed(0)
model = Classifier()
# A little training, so that no weight or running statistic keeps its default.
sgd = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(10):
    sgd.zero_grad()
    nn.functional.cross_entropy(model(torch.randn(8, 3, 8, 8) + 1), torch.arange(8) % 5).backward()
    sgd.step()

folder = Path(__file__).parent
save_file(model.state_dict(), folder / "pytorch_weights.safetensors")
images = torch.randn(2, 3, 8, 8)
logits = model.eval()(images).detach()
save_file({"images": images, "logits": logits}, folder / "pytorch_outputs.safetensors")
