"""Hugging Face names, from a cache that the tests fill. Nothing is downloaded."""

import json
import shutil
from pathlib import Path

import pytest

REVISION = "0" * 40


@pytest.fixture
def offline(root, llama):
    """The environment for a cache with the repositories acme/chat and acme/files."""
    for name in ("chat", "files"):
        repository = Path.cwd() / "cache" / f"models--acme--{name}"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs/main").write_text(REVISION)
        folder = repository / "snapshots" / REVISION
        if name == "chat":
            shutil.copytree(llama, folder)
        else:
            (folder / "onnx").mkdir(parents=True)
            shutil.copy(f"{llama}.gguf", folder / "tiny.gguf")
            shutil.copy(root / "examples/small_resnet.onnx", folder / "onnx/model.onnx")
    return {"HF_HUB_CACHE": str(Path.cwd() / "cache"), "HF_HUB_OFFLINE": "1"}


def test_models_take_names(script, offline):
    code = """
        import ferrule as fr
        print(fr.language.Model("acme/chat").family)
        print(fr.language.Model("acme/files/tiny.gguf").path.name)
        print(fr.onnx.Model("acme/files").inputs[0].name)
        open("text.txt", "w").write("a few words")
        fr.language.finetune("acme/chat", "text.txt", "lora", steps=1)
    """
    assert script(code, **offline).split() == ["llama", "tiny.gguf", "images"]
    settings = json.loads(Path("lora/adapter_config.json").read_text())
    assert settings["base_model_name_or_path"] == "acme/chat"


def test_the_command_takes_names(command, offline, llama):
    def tokens(model):
        return json.loads(command("tokenize", model, "hi", "--json", **offline).stdout)

    assert tokens("acme/chat") == tokens(llama)
    for name, cause in [
        ("acme/files", "name a file, as in acme/files/FILE.gguf"),
        ("acme/files/other.gguf", "has no other.gguf"),
        ("acme/unknown", "Hugging Face did not give it"),
    ]:
        done = command("generate", name, "--prompt", "hi", **offline)
        assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("name", ["cache/typo", "./acme/chat", "acme/model.gguf", "chat"])
def test_a_mistyped_path_is_no_name(command, offline, name):
    done = command("generate", name, "--prompt", "hi", **offline)
    assert done.returncode == 2 and name in done.stderr and "Hugging Face did" not in done.stderr


def test_without_the_client_the_error_says_what_to_install(script):
    code = """
        import sys
        sys.modules["huggingface_hub"] = None
        import ferrule as fr
        try:
            fr.speech.Transcriber("acme/chat")
        except FileNotFoundError as error:
            print(error)
    """
    assert "pip install huggingface_hub" in script(code)
