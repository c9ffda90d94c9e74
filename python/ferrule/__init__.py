"""Tensors and neural networks for small devices, with backends as plugins."""

from pathlib import Path as _Path

# The extension calls these. If a thread imported one just as another forked, the child would hang.
import _ferrule_host.backends
import _ferrule_host.hub  # noqa: F401

from . import bench as bench
from . import conformance as conformance
from . import data as data
from . import language as language
from . import nn as nn
from . import onnx as onnx
from . import optim as optim
from . import speech as speech
from . import tinyfoa as tinyfoa
from ._core import *
from ._core import __version__ as __version__


def get_include() -> str:
    """The folder with <ferrule/plugin.h>, for compiling a backend."""
    return str(_Path(__file__).parent / "include")


def _publish() -> None:
    """Reprs, tracebacks and pickles then have each class under the name that users import."""
    modules = (bench, conformance, data, language, nn, onnx, optim, speech, tinyfoa)
    for names in (globals(), *map(vars, modules)):
        for value in names.values():
            if isinstance(value, type) and value.__module__.startswith(
                ("ferrule._core", "ferrule.language._")
            ):
                value.__module__ = names["__name__"]


_publish()
