"""Transcribes 16 kHz WAV files with CTranslate2 in f32, and prints the cost as JSON.

The time leaves out loading and the spectrograms. The peak leaves out loading, and what the
interpreter and its modules hold.
"""

import argparse
import json
import os
import sys
import time
import wave
from pathlib import Path
from typing import Any

import numpy as np

PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def convert(folder: Path, converted: Path) -> None:
    import ctranslate2

    if not (converted / "filters.npy").exists():
        from transformers import WhisperFeatureExtractor

        converter = ctranslate2.converters.TransformersConverter(str(folder))
        converter.convert(str(converted), quantization="float32", force=True)
        np.save(converted / "filters.npy", WhisperFeatureExtractor().mel_filters)
    print("CTranslate2", ctranslate2.__version__)


def spectrogram(path: Path, filters: Any) -> Any:
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
    padded = np.pad(np.pad(samples, (0, 480_000 - len(samples))), 200, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[:-1:160]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1])) ** 2
    levels = np.log10(np.maximum(power @ filters, 1e-10)).T[None]
    return np.ascontiguousarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


def status_bytes(key: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0]) * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="CTranslate2's folder")
    parser.add_argument("clips", type=Path, nargs="*")
    parser.add_argument("--convert", type=Path, help="only make the model, from this folder")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--mkl", choices=("0", "1"), default="0")
    parser.add_argument("--avx2", action="store_true")
    args = parser.parse_args()
    if args.convert:
        convert(args.convert, args.model)
        return

    os.environ["CT2_USE_MKL"] = args.mkl
    if args.avx2:
        os.environ["CT2_FORCE_CPU_ISA"] = "AVX2"
    # Its converters would import these, which transcribing does not need.
    unneeded: dict[str, Any] = dict.fromkeys(("torch", "transformers"))
    sys.modules.update(unneeded)
    import ctranslate2

    filters = np.load(args.model / "filters.npy")
    features = [spectrogram(clip, filters) for clip in args.clips]
    interpreter = status_bytes("VmRSS")
    model = ctranslate2.models.Whisper(
        str(args.model), compute_type="float32", intra_threads=args.threads
    )
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    start = time.perf_counter()
    tokens = []
    for clip in features:
        (result,) = model.generate(ctranslate2.StorageView.from_array(clip), [PROMPT], beam_size=1)
        tokens.append(result.sequences_ids[0])
    seconds = time.perf_counter() - start
    peak = status_bytes("VmHWM") - interpreter
    print(json.dumps({"seconds": seconds, "peak_bytes": peak, "tokens": tokens}))


if __name__ == "__main__":
    main()
