#include "splits.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "steps.hpp"

namespace ferrule::tokenizer {
namespace {

constexpr std::string_view kLlama3Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen35Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N})"
    R"(| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kSeedWords =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
    R"(| ?[^\s\p{L}\p{N}]+|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kTekkenWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"(|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kGpt4oWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?)"
    R"(|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kBloomWords =
    R"( ?[^(\s|.,!?\x{2026}\x{3002}\x{FF0C}\x{3001}\x{964}\x{6D4}\x{60C})]+)";
constexpr std::string_view kDeepSeek3Words =
    R"([!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+)"
    R"(| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
/// Most of the letters that have a case.
constexpr std::string_view kDeepSeekLetters =
    R"(\s?[A-Za-z\x{B5}\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{1BA}\x{1BC}-\x{1BF}\x{1C4}-\x{293})"
    R"(\x{295}-\x{2AF}\x{370}-\x{373}\x{376}\x{377}\x{37B}-\x{37D}\x{37F}\x{386}\x{388}-\x{38A})"
    R"(\x{38C}\x{38E}-\x{3A1}\x{3A3}-\x{3F5}\x{3F7}-\x{481}\x{48A}-\x{52F}\x{531}-\x{556})"
    R"(\x{10A0}-\x{10C5}\x{13A0}-\x{13F5}\x{13F8}-\x{13FD}\x{1C90}-\x{1CBA}\x{1CBD}-\x{1CBF})"
    R"(\x{1D00}-\x{1D2B}\x{1D6B}-\x{1D77}\x{1D79}-\x{1D9A}\x{1E00}-\x{1F15}\x{1F18}-\x{1F1D})"
    R"(\x{1F20}-\x{1F45}\x{1F48}-\x{1F4D}\x{1F50}-\x{1F57}\x{1F59}\x{1F5B}\x{1F5D})"
    R"(\x{1F5F}-\x{1F7D}\x{1F80}-\x{1FB4}\x{1FB6}-\x{1FBC}\x{1FBE}\x{1FC2}-\x{1FC4})"
    R"(\x{1FC6}-\x{1FCC}\x{1FD0}-\x{1FD3}\x{1FD6}-\x{1FDB}\x{1FE0}-\x{1FEC}\x{1FF2}-\x{1FF4})"
    R"(\x{1FF6}-\x{1FFC}\x{2102}\x{2107}\x{210A}-\x{2113}\x{2115}\x{2119}-\x{211D}\x{2124})"
    R"(\x{2126}\x{2128}\x{212A}-\x{212D}\x{212F}-\x{2134}\x{2139}\x{213C}-\x{213F})"
    R"(\x{2145}-\x{2149}\x{214E}\x{2183}\x{2184}\x{2C00}-\x{2C7B}\x{2C7E}-\x{2CE4})"
    R"(\x{2CEB}-\x{2CEE}\x{2CF2}\x{2CF3}\x{A640}-\x{A66D}\x{A680}-\x{A69B}\x{A722}-\x{A76F})"
    R"(\x{A771}-\x{A787}\x{A78B}-\x{A78E}\x{AB70}-\x{ABBF}\x{FB00}-\x{FB06}\x{FB13}-\x{FB17})"
    R"(\x{FF21}-\x{FF3A}\x{FF41}-\x{FF5A}\x{10400}-\x{1044F}\x{104B0}-\x{104D3})"
    R"(\x{104D8}-\x{104FB}\x{10C80}-\x{10CB2}\x{10CC0}-\x{10CF2}\x{118A0}-\x{118DF})"
    R"(\x{1E900}-\x{1E943}]+)";
constexpr std::string_view kDeepSeekSigns =
    R"(\s?[!-/:-~\x{FF01}-\x{FF0F}\x{FF1A}-\x{FF5E}\x{2018}-\x{201F}\x{3000}-\x{3002}]+)";
constexpr std::string_view kDeepSeekScripts = R"([\x{800}-\x{9FA5}\x{AC00}-\x{D7FF}]+)";
constexpr std::string_view kHanAndKana = R"([\x{4E00}-\x{9FA5}\x{3040}-\x{30FF}]+)";
constexpr std::string_view kDigit = R"(\p{N})";
constexpr std::string_view kNumber = R"(\p{N}+)";
constexpr std::string_view kThreeDigits = "[0-9]{3}";
constexpr std::string_view kLineBreak = R"([\r\n])";

constexpr std::array kSplits{
    Split{.names = "default",
          .patterns = {R"([\p{P}$+<=>^~|]+)", kGpt2Words, kNumber, kThreeDigits}},
    Split{.names = "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 "
                   "mellum",
          .patterns = {kGpt2Words}},
    Split{.names = "smollm starcoder refact codeshell command-r exaone minerva-7b mellum2",
          .patterns = {kDigit, kGpt2Words}},
    Split{.names = "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 lfm2",
          .patterns = {kLlama3Words},
          .ignore_merges = true,
          .adds_begin = true},
    Split{.names = "smaug-bpe dbrx chatglm-bpe", .patterns = {kLlama3Words}},
    Split{.names = "glm4 glm5", .patterns = {kLlama3Words}, .ignore_merges = true},
    Split{.names = "qwen2 deepseek-r1-qwen", .patterns = {kQwen2Words}, .nfc = true},
    Split{.names = "stablelm2 hunyuan megrez kormo solar-open grok-2", .patterns = {kQwen2Words}},
    Split{.names = "minicpm5", .patterns = {R"(\p{N}{1,3})", kLlama3Words}, .ignore_merges = true},
    Split{.names = "qwen35", .patterns = {kQwen35Words}},
    Split{.names = "seed-coder", .patterns = {kSeedWords}},
    Split{.names = "tekken pixtral",
          .patterns = {kTekkenWords},
          .ignore_merges = true,
          .adds_begin = true},
    Split{.names = "gpt-4o llama4 kanana2 minimax-m2", .patterns = {kGpt4oWords}},
    Split{.names = "falcon", .patterns = {R"([\p{P}$+<=>^~|`]+)", kGpt2Words, kThreeDigits}},
    Split{.names = "deepseek-llm",
          .patterns = {kLineBreak, kDeepSeekLetters, kDeepSeekSigns, R"(\s+\z)", kDeepSeekScripts,
                       kNumber}},
    Split{.names = "deepseek-coder",
          .patterns = {kLineBreak, R"(\s?\p{L}+)", R"(\s?\p{P}+)", kDeepSeekScripts, kDigit}},
    Split{.names = "deepseek-v3 hunyuan-dense joyai-llm",
          .patterns = {R"(\p{N}{1,3})", kHanAndKana, kDeepSeek3Words}},
    Split{.names = "bloom poro-chat gpt3-finnish", .patterns = {kBloomWords}},
    Split{.names = "viking", .patterns = {kBloomWords, kDigit}},
};

/// Tekken keeps its first thousand ids for special tokens, and numbers those that it has no use
/// for.
bool is_tekken(const Vocabulary& vocabulary) {
  for (Token token = 0; token < std::min<int64_t>(vocabulary.size(), 1000); ++token) {
    const std::string_view spelling = vocabulary.spelling(token);
    if (spelling == "[INST]" || spelling.starts_with("<SPECIAL_")) return true;
  }
  return false;
}

}  // namespace

const Split& split_named(std::string_view name) {
  std::vector<std::string> known;
  for (const Split& split : kSplits) {
    const std::vector<std::string> names = split_text(split.names, ' ');
    if (std::ranges::count(names, name) > 0) return split;
    known.push_back(names.front());
  }
  refuse("tokenizer.ggml.pre is {}, which is not supported; these are, with their aliases: {}",
         in_quotes(name), join(known));
}

std::string_view recognize_split(const Vocabulary& vocabulary) {
  for (const char* marker : {"<|start_header_id|>", "<|eot_id|>"}) {
    if (vocabulary.find(marker) != kNoToken) return "llama-bpe";
  }
  constexpr Token kQwenTurnMarker = 151'644;
  if (vocabulary.find("<|im_start|>") == kQwenTurnMarker) return "qwen2";
  return is_tekken(vocabulary) ? "tekken" : "default";
}

}  // namespace ferrule::tokenizer
