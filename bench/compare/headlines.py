"""The groups of cases for which the page and the chart give one ratio each."""

from fnmatch import fnmatchcase
from statistics import geometric_mean

from results import Case, Record

MODELS = ("llama-1b", "apertus-8b", "smollm2-q4_k_m", "smollm2-q8_0")
WHISPERS = ("whisper-tiny", "whisper-small")
# A title, a section and a glob for the names of its cases.
GROUPS = (
    ("TinyFoA 4 x 2000", "tinyfoa", "*"),
    *((f"Decode, {model}", model, "decode") for model in MODELS),
    *((f"Prompt of 128, {model}", model, "prompt") for model in MODELS),
    ("Prompt of 2,048, llama-1b", "long-prompt", "prompt"),
    *((f"Transcribing, {model}", model, "time") for model in WHISPERS),
    *((f"Peak memory, {model}", model, "memory") for model in WHISPERS),
    ("f32 linear", "linear", "*"),
    ("conv2d forward", "conv", "conv/conv2d/*"),
    ("conv2d backward", "conv", "conv/conv2d_*_grad/*"),
    ("ONNX models", "onnx", "*"),
    ("CNN training step", "cnn", "*"),
    ("LoRA step, SmolLM2", "finetune", "speed"),
    ("Peak memory, LoRA", "finetune", "memory"),
    *((f"Elementwise, {count}", "elementwise", f"*/{count}") for count in ("1e3", "1e6", "3e7")),
    ("Small ops from Python", "python", "*"),
)


def groups(records: dict[str, Record]) -> dict[str, list[Case]]:
    """By their titles, without those that were not measured."""
    found = {
        title: [case for case in records[section].cases if fnmatchcase(case.name, glob)]
        for title, section, glob in GROUPS
        if section in records
    }
    return {title: cases for title, cases in found.items() if cases}


def ratios(records: dict[str, Record]) -> dict[str, float]:
    return {
        title: geometric_mean(case.ratio for case in cases if case.ratio)
        for title, cases in groups(records).items()
    }
