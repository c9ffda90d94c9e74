"""Binary networks that learn one layer at a time, in little memory."""

import copyreg
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .._core._tinyfoa import *
from .._core._tinyfoa import Network

if TYPE_CHECKING:
    from ._classifier import Classifier as Classifier
else:

    def __getattr__(name: str) -> type:
        """Classifier alone needs scikit-learn."""
        if name != "Classifier":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._classifier import Classifier

        return Classifier


def _unpickle(contents: bytes) -> Network:
    # The mapping outlives the file.
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(contents)
        return Network.load(file.name)


def _pickle(network: Network) -> tuple[Callable[[bytes], Network], tuple[bytes]]:
    """A pickle holds the model's file, and so opens in later releases."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.safetensors"
        network.save(path)
        return _unpickle, (path.read_bytes(),)


copyreg.pickle(Network, _pickle)
