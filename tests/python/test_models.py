"""The fixtures' expected values are those of transformers and ONNX Runtime."""

import json
import pickle
import threading
from pathlib import Path

import ferrule as fr
import numpy as np
import onnx
import pytest
from ferrule.onnx import backend
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

QUESTION = {"role": "user", "content": "hello"}


@pytest.fixture(scope="module")
def model(llama):
    return fr.language.Model(llama, cache_dtype=fr.f32)


def test_logits_and_the_greedy_token(model, llama):
    tokens, logits = (np.load(f"{llama}.{name}.npy") for name in ("tokens", "logits"))
    assert_allclose(model.logits(tokens)[-1], logits[-1], atol=1e-3)
    result = model.generate(tokens.tolist(), max_tokens=1, temperature=0)
    assert result.tokens == [logits[-1].argmax()]
    assert pickle.loads(pickle.dumps(result)).stop_reason == "max_tokens"


def test_a_stream_is_the_commands_text(model, llama, command):
    words = ["--max-tokens", "30", "--temperature", "1", "--seed", "3", "--cache", "f32", "--json"]
    expected = json.loads(command("generate", llama, "--prompt", "hi", *words).stdout)["text"]
    stream = model.stream("hi", max_tokens=30, temperature=1, seed=3)
    pieces = list(stream)
    assert len(pieces) > 1 and "".join(pieces) == stream.result.text == expected
    with pytest.raises(ValueError, match="temperature"):
        list(model.stream("hi", temperature=-1))


def test_a_chat_keeps_its_turns(model, llama, command):
    words = ["--prompt", "hello", "--system", "S", "--max-tokens", "9", "--cache", "f32", "--json"]
    expected = json.loads(command("generate", llama, "--chat", *words).stdout)["text"]
    chat = model.chat(system="S", max_tokens=9)
    assert chat.reply("hello").text == expected
    assert chat.messages == [QUESTION, {"role": "assistant", "content": expected}]

    stream = chat.stream([QUESTION])
    next(stream)
    with pytest.raises(RuntimeError, match="still giving an answer"):
        chat.reply("too soon")
    for _ in stream:
        break
    assert stream.result.text == chat.messages[-1]["content"]
    assert "ferrule-stream" not in [thread.name for thread in threading.enumerate()]
    assert len(model.chat(chat.messages).messages) == 4


def test_finetuning_lowers_the_perplexity(model, llama):
    chat = {"messages": [QUESTION, {"role": "assistant", "content": "yes"}]}
    Path("chats.jsonl").write_text((json.dumps(chat) + "\n") * 4)
    steps = []
    fr.language.finetune(llama, "chats.jsonl", "lora", steps=20, holdout=0, on_step=steps.append)
    before = fr.language.perplexity(model, "chats.jsonl")
    after = fr.language.perplexity(fr.language.Model(llama, adapter="lora"), "chats.jsonl")
    assert [step.step for step in steps] == list(range(1, 21))
    assert before.loss == pytest.approx(steps[0].loss, abs=1e-3)
    assert after.loss < before.loss / 2


def test_transcribing_is_the_commands(root, command):
    folder, clip = (root / "tests/speech/fixtures" / name for name in ("whisper", "syllables.flac"))
    expected = command("transcribe", folder, clip, "--format", "vtt").stdout
    segments = []
    transcript = fr.speech.Transcriber(folder).transcribe(
        clip, timestamps=True, on_segment=segments.append
    )
    assert transcript.subtitles("vtt") == expected
    assert [s.text for s in segments] == [s.text for s in transcript.segments] != []
    assert fr.speech.Recording(np.zeros(22050), 44100).seconds == 0.5
    with pytest.raises(ValueError, match="floats of one channel"):
        fr.speech.Recording(np.zeros(100, np.int16), 16000)
    with pytest.raises(ValueError, match="divide 16-bit samples by 32768"):
        fr.speech.Recording(np.full(100, 9000.0), 16000)


def test_speaking_and_asking_about_a_recording(root):
    fixtures = root / "tests/speech/fixtures"
    speech = fr.speech.Speaker(fixtures / "voxtral_tts").speak("Hello.", max_frames=4)
    speech.save("hello.wav")
    assert len(speech.samples) == round(speech.seconds * speech.rate) > 0
    assert fr.speech.Recording("hello.wav").seconds == pytest.approx(speech.seconds, abs=1e-3)

    audio = fr.speech.AudioEncoder(fixtures / "voxtral").embed("hello.wav")
    chat = fr.language.Model(fixtures / "voxtral").chat(max_tokens=1)
    assert len(chat.reply("What?", audio=[audio]).prompt_tokens) > len(audio)


def test_an_onnx_model_runs_and_has_gradients(root):
    path = root / "tests/onnx/fixtures/encoder_dynamo.onnx"
    recorded = load_file(path.with_suffix(".safetensors"))
    model = fr.onnx.Model(path)
    inputs = {value.name: recorded[f"in/{value.name}"] for value in model.inputs}
    with fr.Tape() as tape:
        outputs = model.run({name: array.tolist() for name, array in inputs.items()})
        loss = outputs[model.outputs[0].name].sum()
    assert len(tape.gradients(loss)) > 0
    others = backend.run_model(onnx.load(path), list(inputs.values()))
    for value, other in zip(model.outputs, others, strict=True):
        assert_allclose(outputs[value.name], recorded[f"out/{value.name}"], atol=1e-4)
        assert_allclose(other, recorded[f"out/{value.name}"], atol=1e-4)
    assert f"inputs={model.inputs}" in repr(model)
    assert fr.onnx.describe(path).unsupported == []
