"""Models by their Hugging Face names. The command runs this module as a program."""

import errno
import glob
import os
import re
import sys
from pathlib import Path

NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>.+))?", re.ASCII)
FILE_SUFFIXES = (".gguf", ".onnx", ".safetensors", ".json", ".npy")
SETTINGS = ["*.json", "*.jinja", "*.txt", "*.model"]
# Mistral publishes some models in both layouts, and the first that a repository has will do.
LAYOUTS = [
    ["model.safetensors", "model-*.safetensors", "adapter_model.safetensors"],
    ["consolidated.safetensors", "voice_embedding/*"],
]
ONNX_FILES = ["model.onnx", "onnx/model.onnx"]


def locate(name: str, kind: str) -> str:
    """A path that exists, or else OWNER/REPOSITORY[/FILE], where OWNER is no folder here."""
    if os.path.lexists(name):
        return name
    parts = NAME.fullmatch(name)
    if (
        not parts
        or os.path.lexists(name.partition("/")[0])
        or parts["repository"].endswith(FILE_SUFFIXES)
    ):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    return str(_fetch(parts["repository"], parts["file"], kind))


def _fetch(repository: str, file: str | None, kind: str) -> Path:
    if file is None and kind == "tokenizer":
        return _download(repository, SETTINGS)
    if file is not None or kind == "onnx":
        candidates = ONNX_FILES if file is None else [file]
        # With the other parts of a split GGUF file, and an ONNX file's external data.
        patterns = [re.sub(r"-\d{5}-of-", "-*-of-", glob.escape(name)) for name in candidates]
        folder = _download(repository, patterns + [f"{pattern}[._]data*" for pattern in patterns])
        for name in candidates:
            if (folder / name).is_file():
                return folder / name
        lack = file or f"model.onnx; name a file, as in {repository}/FILE.onnx"
    else:
        for weights in LAYOUTS:
            folder = _download(repository, SETTINGS + weights)
            if any(path for pattern in weights for path in folder.glob(pattern)):
                return folder
        lack = f"safetensors weights; name a file, as in {repository}/FILE.gguf"
    raise FileNotFoundError(f"the Hugging Face repository {repository} has no {lack}")


def _download(repository: str, patterns: list[str]) -> Path:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise FileNotFoundError(
            f"{repository}: no such file or folder. If it is a Hugging Face name, "
            "run: pip install huggingface_hub"
        ) from None
    try:
        return Path(snapshot_download(repository, allow_patterns=patterns))
    except (OSError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise FileNotFoundError(
            f"{repository}: no such file or folder, and Hugging Face did not give it: {reason}"
        ) from error


def _main() -> int:
    kind, name = sys.argv[1:]
    answer, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        answer.write(os.fsencode(locate(name, kind)))
    except FileNotFoundError as error:
        # The command has its own words for a path that is missing.
        answer.write(os.fsencode(name if error.filename == name else str(error)))
        return 0 if error.filename == name else 1
    except KeyboardInterrupt:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(_main())
