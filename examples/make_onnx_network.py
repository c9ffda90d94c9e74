"""Exports a ResNet for onnx_fine_tuning.cpp, with a batch and PyTorch's losses on that.

Usage: make_onnx_network.py MODEL BATCH [TIMM_NAME]
Without a name such as resnet18.a1_in1k, the network is a narrow ResNet with random weights.
"""

import sys

import timm
import torch
from safetensors.torch import save_file

TUNED = ("layer4.", "fc.")
STEPS = 10


def small_resnet() -> torch.nn.Module:
    network = timm.models.ResNet(
        timm.models.resnet.BasicBlock,
        layers=(1, 1, 1, 1),
        channels=(4, 4, 8, 8),
        in_chans=1,
        stem_type="deep",
        stem_width=2,
        num_classes=5,
    )
    # The exporter would tie the batch norms' tensors that start out equal.
    for name, tensor in network.state_dict().items():
        if tensor.dim() == 1:
            tensor.uniform_(*((0.5, 1.5) if name.endswith(("var", "weight")) else (-0.2, 0.2)))
    return network


def main() -> None:
    model_file, batch_file, *name = sys.argv[1:]
    torch.manual_seed(0)
    network = (timm.create_model(name[0], pretrained=True) if name else small_resnet()).eval()
    images = torch.randn(8, 3, 224, 224) if name else torch.randn(8, 1, 16, 16)
    labels = torch.randint(5, (8,))
    # Constant folding would merge each batch norm into its convolution, and rename the weights.
    torch.onnx.export(
        network,
        (images,),
        model_file,
        dynamo=False,
        do_constant_folding=False,
        input_names=["images"],
        output_names=["logits"],
        dynamic_axes={"images": {0: "batch"}},
    )

    tuned = [value for key, value in network.named_parameters() if key.startswith(TUNED)]
    sgd = torch.optim.SGD(tuned, lr=0.01, momentum=0.9)
    losses = []
    for _ in range(STEPS):
        sgd.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        sgd.step()
        losses.append(loss.item())
    save_file({"images": images, "labels": labels, "losses": torch.tensor(losses)}, batch_file)


if __name__ == "__main__":
    main()
