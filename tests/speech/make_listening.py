"""Writes a tiny random Whisper and Voxtral, a sound, and what transformers makes of them.

Run it with no arguments, after tests/tokenizer/make_tekken.py. It needs the packages torch,
transformers and mistral-common[audio].
"""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
import transformers
from mistral_common.protocol.instruct.chunk import AudioChunk, TextChunk
from mistral_common.protocol.instruct.messages import AssistantMessage, UserMessage
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.transcription.request import TranscriptionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

FIXTURES = Path(__file__).parent / "fixtures"
SOUND = FIXTURES / "syllables.flac"
RATE = 16000
MARKERS = ["endoftext", "startoftranscript", "en", "de", "fr", "translate", "transcribe"]
MARKERS += ["startoflm", "startofprev", "nospeech", "notimestamps"]


def write_sound() -> Any:
    """Gliding vowels, with the loudest in the second of Voxtral's chunks."""
    time = np.arange(int(3.3 * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(150 + 40 * np.sin(5 * time)) / RATE
    vowel = sum(np.sin(n * phase + n) / n * (1 + np.sin(n * time)) for n in range(1, 12))
    level = 0.005 * (1 + time) ** 2 * np.maximum(np.cos(17 * time), 0)
    soundfile.write(SOUND, vowel * level, RATE)
    return soundfile.read(SOUND, dtype="float32")[0]


def randomized(model: Any, seed: int, dtype: Any) -> Any:
    """With values that `dtype` holds, and large enough that every part moves the result."""
    torch.manual_seed(seed)
    for name, parameter in model.named_parameters():
        values = torch.randn_like(parameter)
        if parameter.ndim == 1:
            values = 0.2 * values + ("norm.weight" in name)
        elif "embed" not in name:
            values *= 1.5 * parameter[0].numel() ** -0.5
        parameter.data = values.to(dtype).float()
    return model.eval()


def write_whisper(sound: Any) -> dict[str, Any]:
    folder = FIXTURES / "whisper"
    words = [f"\u0120{a}{b}" for a in "bdklm" for b in "aeiou"] + ["s", "."]
    tokenizer = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in MARKERS])
    ids = {name: len(words) + index for index, name in enumerate(MARKERS)}
    ends = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], ids["endoftext"])
    ends["decoder_start_token_id"] = ids["startoftranscript"]
    config = transformers.WhisperConfig(
        vocab_size=tokenizer.get_vocab_size() + 201,
        d_model=16,
        encoder_layers=2,
        decoder_layers=2,
        encoder_attention_heads=2,
        decoder_attention_heads=4,
        encoder_ffn_dim=32,
        decoder_ffn_dim=24,
        max_source_positions=200,
        max_target_positions=40,
        tie_word_embeddings=False,
        **ends,
    )
    generation = transformers.GenerationConfig(
        lang_to_id={f"<|{code}|>": ids[code] for code in ("en", "de", "fr")},
        task_to_id={task: ids[task] for task in ("translate", "transcribe")},
        no_timestamps_token_id=ids["notimestamps"],
        is_multilingual=True,
        max_initial_timestamp_index=50,
        max_length=40,
        suppress_tokens=[3, 7, *range(ids["startoftranscript"], ids["notimestamps"])],
        begin_suppress_tokens=[0, ids["endoftext"]],
        **ends,
    )
    extractor = transformers.WhisperFeatureExtractor(chunk_length=4)
    features = extractor(sound, sampling_rate=RATE, return_tensors="pt").input_features
    cases = {
        "plain": {"task": "transcribe"},
        "translated": {"task": "translate", "language": "fr"},
        "timestamps": {"task": "transcribe", "return_timestamps": True},
    }
    # Few random models ever end their text.
    for seed in itertools.count():
        model = randomized(transformers.WhisperForConditionalGeneration(config), seed, torch.half)
        # Timestamps are many, and would take every turn.
        model.proj_out.weight.data[ids["notimestamps"] :] /= 4
        model.proj_out.weight.data *= 4
        model.proj_out.weight.data = model.proj_out.weight.data.half().float()
        model.generation_config = generation
        whole = {"force_unique_generate_call": True}
        tokens = {
            name: model.generate(features, **case, **whole)[0] for name, case in cases.items()
        }
        if (
            all(10 < len(row) < 40 and len(set(row.tolist())) > 8 for row in tokens.values())
            and (tokens["timestamps"] > ids["notimestamps"]).sum() >= 5
        ):
            break
    logits = model(features, decoder_input_ids=tokens["plain"][None, :9]).logits[0, -1]
    outputs = {"features": features[0].T[::7].contiguous(), "logits": logits}
    save_file(outputs, FIXTURES / "whisper.safetensors")
    model.half().save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return {name: row.tolist() for name, row in tokens.items()} | {
        "language": tokenizer.id_to_token(int(tokens["plain"][1]))[2:-2],
        "text": tokenizer.decode(tokens["plain"].tolist()).strip(),
    }


def write_voxtral(sound: Any) -> dict[str, Any]:
    folder = FIXTURES / "voxtral"
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.VoxtralConfig(
        audio_config={"hidden_size": 8, "intermediate_size": 32, "max_source_positions": 100}
        | sizes,
        text_config={"hidden_size": 16, "intermediate_size": 24, "vocab_size": 384, "head_dim": 12}
        | {"num_key_value_heads": 1, "max_position_embeddings": 400, "eos_token_id": 2}
        | sizes,
        audio_token_id=24,
    )
    model = randomized(transformers.VoxtralForConditionalGeneration(config), 0, torch.bfloat16)
    folder.mkdir(exist_ok=True)
    (folder / "tekken.json").unlink(missing_ok=True)
    (folder / "tekken.json").symlink_to("../../../tokenizer/fixtures/mistral/tekken.json")
    tokenizer = MistralTokenizer.from_file(folder / "tekken.json")
    # VoxtralProcessor's steps, with this model's chunks of 2 s.
    extractor = transformers.WhisperFeatureExtractor(feature_size=128)
    padding = {"padding": True, "truncation": False, "pad_to_multiple_of": 2 * RATE}
    features = extractor(sound, sampling_rate=RATE, return_tensors="pt", **padding).input_features
    chunks = features.reshape(128, -1, 200).transpose(0, 1)

    def inputs(tokens: list[int]) -> dict[str, Any]:
        recordings = tokens.count(25)
        return {
            "input_ids": torch.tensor([tokens]),
            "input_features": chunks.repeat(recordings, 1, 1),
        }

    def answer(tokens: list[int], count: int) -> list[int]:
        return model.generate(**inputs(tokens), max_new_tokens=count)[0, len(tokens) :].tolist()

    def chat(*messages: Any) -> list[int]:
        return tokenizer.encode_chat_completion(ChatCompletionRequest(messages=messages)).tokens

    audio = AudioChunk(input_audio=SOUND.read_bytes())
    question = UserMessage(content=[audio, TextChunk(text="Who holds the [AUDIO]?")])
    expected: dict[str, Any] = {"question": chat(question)}
    expected["answer"] = answer(expected["question"], 8)
    expected["two_recordings"] = chat(UserMessage(content=[audio, audio, TextChunk(text="And?")]))
    said = AssistantMessage(content=tokenizer.decode(expected["answer"]))
    expected["follow_up"] = chat(question, said, UserMessage(content="Why?"))
    expected["second_answer"] = answer(expected["follow_up"], 8)
    for language in ("de", None):
        request = TranscriptionRequest(audio=SOUND.read_bytes(), language=language)
        expected[f"transcript_{language or 'any'}"] = answer(
            tokenizer.encode_transcription(request).tokens, 100
        )
    logits = {
        name: model(**inputs(expected[name])).logits[0, -1].clone()
        for name in ("question", "two_recordings")
    }
    save_file(logits, FIXTURES / "voxtral.safetensors")
    model.bfloat16().save_pretrained(folder)
    return expected


@torch.no_grad()
def main() -> None:
    FIXTURES.mkdir(exist_ok=True)
    sound = write_sound()
    for name, write in (("whisper", write_whisper), ("voxtral", write_voxtral)):
        (FIXTURES / f"{name}.json").write_text(json.dumps(write(sound)) + "\n")


if __name__ == "__main__":
    main()
