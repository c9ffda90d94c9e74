"""Trains a tiny tokenizer of each kind, and records what the tokenizers library does with it.

Run it with no arguments. It needs the packages tokenizers and gguf.
"""

import json
from pathlib import Path
from typing import Any

import gguf
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

FIXTURES = Path(__file__).parent / "fixtures"
SPECIAL = ["<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"]
MARK = "\u2581"
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SIGNS = r" ?[^\s\p{L}\p{N}]+"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3 = [CONTRACTIONS, LEAD + r"\p{L}+", r"\p{N}{1,3}", SIGNS + r"[\r\n]*", SPACES]
QWEN2 = [CONTRACTIONS, LEAD + r"\p{L}+", r"\p{N}", SIGNS + r"[\r\n]*", SPACES]
TEKKEN = [
    f"{LEAD}{UPPER}*{LOWER}+",
    f"{LEAD}{UPPER}+{LOWER}*",
    r"\p{N}",
    SIGNS + r"[\r\n/]*",
    SPACES,
]

TEXTS = [
    "",
    " ",
    "The ferrule holds the bristles, and the handle holds the ferrule.",
    " one space before,  two within and three after   ",
    "I'm sure they'll say it's what we've done; DON'T, SHE'LL KNOW.",
    "1 22 333 4444 1234567 3.14159 x86_64 \u0663\u0664 \u00b2\u00bd",
    "tabs\t\tand\r\nlines\n\n\n  indented\n \n",
    "a\u00a0b\u3000\u3000c \u180e\u180e d\u0085e\u2028f\x00\x1c\x7f",
    "parseHTTPHeader(camelCase) {\n  return a/b;\n}\n// done\n",
    "Grüße aus Zürich, où l'été est déjà là.",
    "e\u0301te\u0301 a\u0307\u0323 \u212b \u1112\u1161\u11ab \u0958",
    "Привет, мир! Καλημέρα κόσμε.",
    "今天天气很好。こんにちは、カタカナ 안녕하세요",
    "مرحبا بالعالم שלום नमस्ते दुनिया สวัสดี",
    "😀😀 👩\u200d🚀 🇨🇭 👍🏽 \ufffd",
    "<s><|im_start|>user\nthe question <|im_end|>\n<|im_start|> the answer</s>",
    "<|im_end <|im_end|><|im_end|>> <think>the plan</think>",
    "a  <left>  the  <right>  the <word> a<word>a e\u0301! \u00e9!",
    f"aaaaaaaaaaaaa --a-b---c-- {MARK}the{MARK}{MARK}end whole",
]
# Characters that training never meets.
UNSEEN = ["ᚠᚢᚦ the 𝄞𝄞 ሰላም", "ᚠ", "a\x06b"]
FOR_BERT = ["\u0130s TH\u00c9 ferrules$+\u00bfhow\u00adever?", "thethethethe thethethethet know"]


def train(splitter: Any, alphabet: list[str], size: int) -> tuple[list[str], list[tuple[str, str]]]:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = splitter
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([text for text in TEXTS if "<" not in text], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return sorted(model["vocab"], key=model["vocab"].get), [(a, b) for a, b in model["merges"]]


def assemble(pieces: list[str], merges: list[tuple[str, str]], **options: Any) -> Any:
    vocabulary = {piece: index for index, piece in enumerate(SPECIAL + pieces)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, **options))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    return tokenizer


def around(template: str) -> Any:
    return processors.TemplateProcessing(template, special_tokens=[("<s>", 1), ("</s>", 2)])


def byte_level(splitters: list[Any], ignore_merges: bool = False) -> Any:
    # Merges are learned across word boundaries, so that a wrong boundary changes the ids.
    unsplit = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    # As in SmolLM, the byte 6 has no token.
    alphabet = [letter for letter in pre.ByteLevel.alphabet() if letter != "\u0106"]
    pieces, merges = train(unsplit, alphabet, 480)
    # No merge makes the last piece: only ignore_merges finds it.
    tokenizer = assemble([*pieces, "\u0120whole"], merges, ignore_merges=ignore_merges)
    tokenizer.pre_tokenizer = pre.Sequence(splitters)
    tokenizer.decoder = decoders.ByteLevel()
    if ignore_merges:
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), around("<s> $A")])
    return tokenizer


def words(alternatives: list[str]) -> list[Any]:
    return [
        pre.Split(Regex("|".join(alternatives)), "isolated"),
        pre.ByteLevel(add_prefix_space=False, use_regex=False),
    ]


def sentencepiece(prefix_space: bool, byte_fallback: bool = True) -> Any:
    pieces, _ = train(pre.Metaspace(split=False), list("<>|"), 300)
    # SentencePiece joins any two pieces that make a third.
    merges = [
        (piece[:cut], piece[cut:])
        for piece in pieces
        for cut in range(len(piece) - 1, 0, -1)
        if piece[:cut] in pieces and piece[cut:] in pieces
    ]
    tokenizer = assemble(
        (BYTES if byte_fallback else []) + pieces,
        merges,
        unk_token="<unk>",
        fuse_unk=True,
        byte_fallback=byte_fallback,
    )
    prepend = [norm.Prepend(MARK)] if prefix_space else []
    strip = [decoders.Strip(" ", 1, 0)] if prefix_space else []
    tokenizer.normalizer = norm.Sequence([*prepend, norm.Replace(" ", MARK)])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse(), *strip]
    )
    tokenizer.post_processor = around("<s> $A")
    return tokenizer


def word_piece(**normalizing: Any) -> Any:
    normalizer = norm.BertNormalizer(**normalizing)
    splitter = pre.BertPreTokenizer()
    known = normalizer.normalize_str(" ".join(text for text in TEXTS if "<" not in text))
    words = [word for word, _ in splitter.pre_tokenize_str(known)]
    # Whole words, and starts, middles and ends, so that the longest match matters. No word goes on
    # with a "w", which makes some unknown after their first pieces.
    pieces = {*words[::3], *(word[:size] for word in words for size in (1, 3))}
    pieces |= {f"##{word[start:][:size]}" for word in words for start in (1, 3) for size in (1, 2)}
    pieces |= {f"##{letter}" for word in words for letter in word}
    kept = sorted(piece for piece in pieces if piece != "##" and not piece.startswith("##w"))
    vocabulary = {piece: index for index, piece in enumerate(SPECIAL + kept)}
    model = models.WordPiece(vocabulary, unk_token="<unk>", max_input_chars_per_word=12)
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = splitter
    tokenizer.post_processor = around("<s> $A </s>")
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def changed(tokenizer: Any, **stages: Any) -> Any:
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    return tokenizer


def with_token_options(tokenizer: Any) -> Any:
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("<word>", single_word=True, normalized=False),
            AddedToken("\u00e9!", normalized=True, special=True),
        ]
    )
    return tokenizer


def write_gguf(path: Path, tokenizer: Any, family: str) -> None:
    tokens = [tokenizer.id_to_token(index) for index in range(tokenizer.get_vocab_size())]
    types = {"<think>": 4, **dict.fromkeys(SPECIAL, 3), **dict.fromkeys(BYTES, 6)}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, 1) for token in tokens])
    if family in ("llama2", "gemma"):
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(index) for index in range(len(tokens))])
        writer.add_add_space_prefix(family == "llama2")
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(family)
        merges = json.loads(tokenizer.to_str())["model"]["merges"]
        writer.add_token_merges([" ".join(merge) for merge in merges])
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_eot_token_id(3)
    writer.add_chat_template("{{ messages }}")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def expectation(tokenizer: Any, text: str) -> dict[str, Any]:
    ids = tokenizer.encode(text).ids
    expected = {"text": text, "ids": ids, "decoded": tokenizer.decode(ids)}
    if "<" in text:
        tokenizer.encode_special_tokens = True
        expected["plain"] = tokenizer.encode(text, add_special_tokens=False).ids
        tokenizer.encode_special_tokens = False
    return expected


def main() -> None:
    gpt2 = pre.ByteLevel(add_prefix_space=False)
    families = {
        "gpt-2": byte_level([gpt2]),
        "smollm": byte_level([pre.Digits(individual_digits=True), gpt2]),
        "llama-bpe": byte_level(words(LLAMA3), ignore_merges=True),
        "qwen2": changed(byte_level(words(QWEN2)), normalizer=norm.NFC()),
        "tekken": byte_level(words(TEKKEN), ignore_merges=True),
        "llama2": sentencepiece(prefix_space=True),
        "gemma": changed(
            sentencepiece(prefix_space=False), pre_tokenizer=pre.Split(" ", "merged_with_previous")
        ),
    }
    # GGUF has no way to say these.
    behaviors = [
        pre.Split("-", "merged_with_next"),
        pre.Split("e", "merged_with_previous"),
        pre.Split("a", "contiguous"),
        pre.Split(Regex("[^,.]+"), "removed", invert=True),
        pre.Digits(individual_digits=False),
        pre.ByteLevel(add_prefix_space=True, use_regex=False),
    ]
    others = {
        "metaspace": changed(
            sentencepiece(prefix_space=True),
            normalizer=None,
            pre_tokenizer=pre.Metaspace(prepend_scheme="first", split=False),
        ),
        "token_options": with_token_options(
            changed(
                sentencepiece(prefix_space=True, byte_fallback=False),
                normalizer=norm.NFC(),
                pre_tokenizer=pre.Metaspace(),
                post_processor=around("<s> $A </s>"),
                decoder=decoders.Metaspace(),
            )
        ),
        "split_behaviors": byte_level(behaviors),
        "normalized_token": sentencepiece(prefix_space=True),
        "bert_uncased": word_piece(),
        "bert_cased": changed(
            word_piece(lowercase=False),
            post_processor=processors.BertProcessing(("</s>", 2), ("<s>", 1)),
        ),
        "bert_unclean": changed(
            word_piece(clean_text=False, handle_chinese_chars=False, strip_accents=False),
            post_processor=processors.RobertaProcessing(("</s>", 2), ("<s>", 1)),
            decoder=decoders.WordPiece(cleanup=False),
        ),
    }
    others["normalized_token"].add_tokens([AddedToken("holds", normalized=True)])
    FIXTURES.mkdir(exist_ok=True)
    for name, tokenizer in (families | others).items():
        tokenizer.save(str(FIXTURES / f"{name}.json"), pretty=False)
        with (FIXTURES / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for text in TEXTS + UNSEEN + (FOR_BERT if name.startswith("bert") else []):
                line = expectation(tokenizer, text)
                print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=file)
    for name, tokenizer in families.items():
        write_gguf(FIXTURES / f"{name}.gguf", tokenizer, name)


if __name__ == "__main__":
    main()
