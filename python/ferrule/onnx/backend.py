"""Ferrule as an `onnx.backend`, such as ONNX's test runner takes. This needs the package onnx."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import ArrayLike, NDArray
from onnx.backend import base

from .._core import Context
from . import Model, describe


def _saved(model: onnx.ModelProto, folder: str) -> Path:
    path = Path(folder) / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


class BackendRep(base.BackendRep):
    """A loaded model."""

    def __init__(self, model: onnx.ModelProto, context: Context | None) -> None:
        # The mapping outlives the file.
        with tempfile.TemporaryDirectory() as folder:
            self.model = Model(_saved(model, folder), context=context)

    def run(
        self, inputs: Sequence[ArrayLike] | Mapping[str, ArrayLike], **kwargs: Any
    ) -> tuple[NDArray[Any], ...]:
        """Takes the inputs by name or in the graph's order, and gives the outputs in that order."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip((value.name for value in self.model.inputs), inputs, strict=True))
        outputs = self.model.run(inputs)
        return tuple(outputs[value.name].numpy() for value in self.model.outputs)


class Backend(base.Backend):
    """The device is "CPU", whatever the chain. The keyword `context` chooses that."""

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            return cls.supports_device(device) and not describe(_saved(model, folder)).unsupported

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        if not cls.supports_device(device):
            raise ValueError(f"the device must be CPU, not {device}; a context chooses a GPU")
        return BackendRep(model, kwargs.get("context"))

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
supports_device = Backend.supports_device
