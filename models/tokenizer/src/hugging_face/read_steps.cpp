#include "hugging_face/read_steps.hpp"

#include "base/refuse.hpp"
#include "base/unicode.hpp"

namespace ferrule::tokenizer {
namespace {

constexpr size_t kMostSteps = 256;
constexpr size_t kLongestInsertion = 64;
constexpr size_t kLongestPattern = 16'384;
constexpr size_t kLongestTemplate = 256;

const std::string& text_within(const Field& value, size_t most_bytes) {
  if (value.text().size() <= most_bytes) return value.text();
  refuse("{} has {} bytes, and the limit is {}", value.place, value.text().size(), most_bytes);
}

/// The steps of a stage, with every Sequence opened.
void flatten(const std::optional<Field>& step, std::string_view list, std::vector<Field>& steps) {
  if (!step) return;
  if (step->at("type").text() != "Sequence") {
    if (steps.size() == kMostSteps) refuse("more than {} {} are not supported", kMostSteps, list);
    steps.push_back(*step);
    return;
  }
  step->allow_only({"type", list});
  for (const Field& inner : step->at(list).elements()) flatten(inner, list, steps);
}

std::vector<Field> steps_of(const Field& root, std::string_view stage, std::string_view list) {
  std::vector<Field> steps;
  flatten(root.find(stage), list, steps);
  return steps;
}

template <class Value>
Value choose(const Field& name, std::initializer_list<std::pair<std::string_view, Value>> choices) {
  for (const auto& [spelling, value] : choices) {
    if (name.text() == spelling) return value;
  }
  name.refuse_as_unsupported();
}

Pattern read_pattern(const Field& step) {
  const Field& pattern = step.at("pattern");
  pattern.allow_only({"String", "Regex"});
  if (const auto literal = pattern.find("String")) {
    return Pattern::literal(text_within(*literal, kLongestPattern));
  }
  return read_regex(pattern.at("Regex"));
}

void check_byte_level(const Field& step) {
  step.allow_only({"type", "add_prefix_space", "trim_offsets", "use_regex"});
}

struct Metaspace {
  std::string mark;
  PrependScheme scheme = PrependScheme::kAlways;
};

Metaspace read_metaspace(const Field& step) {
  step.allow_only(
      {"type", "replacement", "str_rep", "add_prefix_space", "prepend_scheme", "split"});
  Metaspace settings{insertion(step.at("replacement"))};
  if (settings.mark.empty()) step.at("replacement").refuse_as_unsupported();
  if (const auto scheme = step.find("prepend_scheme")) {
    settings.scheme = choose<PrependScheme>(*scheme, {{"always", PrependScheme::kAlways},
                                                      {"first", PrependScheme::kFirst},
                                                      {"never", PrependScheme::kNever}});
  }
  if (!step.flag("add_prefix_space", true)) settings.scheme = PrependScheme::kNever;
  return settings;
}

Normalizer read_normalizer(const Field& step) {
  const Field& type = step.at("type");
  if (type.text() == "NFC") {
    step.allow_only({"type"});
    return to_nfc;
  }
  if (type.text() == "BertNormalizer") {
    step.allow_only({"type", "clean_text", "handle_chinese_chars", "strip_accents", "lowercase"});
    const bool lowercase = step.at("lowercase").boolean();
    return bert_normalizer({.clean_text = step.at("clean_text").boolean(),
                            .handle_chinese_chars = step.at("handle_chinese_chars").boolean(),
                            .strip_accents = step.flag("strip_accents", lowercase),
                            .lowercase = lowercase});
  }
  if (type.text() == "Prepend") {
    step.allow_only({"type", "prepend"});
    return prepending(insertion(step.at("prepend")));
  }
  if (type.text() == "Replace") {
    step.allow_only({"type", "pattern", "content"});
    return replacing(read_pattern(step), insertion(step.at("content")));
  }
  type.refuse_as_unsupported();
}

PreTokenizer read_pre_tokenizer(const Field& step) {
  const Field& type = step.at("type");
  if (type.text() == "ByteLevel") {
    check_byte_level(step);
    return byte_level(step.at("add_prefix_space").boolean(), step.flag("use_regex", true));
  }
  if (type.text() == "Split") {
    step.allow_only({"type", "pattern", "behavior", "invert"});
    const auto behavior = choose<SplitBehavior>(
        step.at("behavior"), {{"Removed", SplitBehavior::kRemoved},
                              {"Isolated", SplitBehavior::kIsolated},
                              {"MergedWithPrevious", SplitBehavior::kMergedWithPrevious},
                              {"MergedWithNext", SplitBehavior::kMergedWithNext},
                              {"Contiguous", SplitBehavior::kContiguous}});
    return splitting(read_pattern(step), behavior, step.flag("invert"));
  }
  if (type.text() == "BertPreTokenizer") {
    step.allow_only({"type"});
    return bert_pre_tokenizer();
  }
  if (type.text() == "Digits") {
    step.allow_only({"type", "individual_digits"});
    return splitting_digits(step.flag("individual_digits"));
  }
  if (type.text() == "Metaspace") {
    const Metaspace settings = read_metaspace(step);
    return metaspace(settings.mark, settings.scheme, step.flag("split", true));
  }
  type.refuse_as_unsupported();
}

/// Takes the chains that can be decoded a token at a time: WordPiece or ByteLevel alone, or any of
/// Replace or Metaspace, ByteFallback, Fuse and Strip in that order.
Decoding read_decoding(const std::vector<Field>& steps) {
  Decoding decoding;
  auto next = steps.begin();
  const auto take = [&](std::string_view type) {
    return next != steps.end() && next->at("type").text() == type ? std::optional(*next++)
                                                                  : std::nullopt;
  };
  if (const auto pieces = steps.size() == 1 ? take("WordPiece") : std::nullopt) {
    pieces->allow_only({"type", "prefix", "cleanup"});
    decoding.word_piece = {pieces->at("prefix").text(), pieces->at("cleanup").boolean()};
  } else if (const auto bytes = take("ByteLevel")) {
    check_byte_level(*bytes);
    decoding.byte_level = true;
  } else if (const auto replace = take("Replace")) {
    replace->allow_only({"type", "pattern", "content"});
    replace->at("pattern").allow_only({"String"});
    if (replace->at("content").text() != " ") replace->at("content").refuse_as_unsupported();
    decoding.space_mark = replace->at("pattern").at("String").text();
  } else if (const auto marks = take("Metaspace")) {
    const Metaspace settings = read_metaspace(*marks);
    decoding.space_mark = settings.mark;
    if (settings.scheme != PrependScheme::kNever) {
      decoding.start = Decoding::Start::kDropsMarksOfFirstToken;
    }
  }
  decoding.byte_fallback = !decoding.byte_level && take("ByteFallback");
  const bool fused = take("Fuse") || decoding.byte_level;
  const auto strip =
      fused && decoding.start == Decoding::Start::kKept ? take("Strip") : std::nullopt;
  if (strip) {
    strip->allow_only({"type", "content", "start", "stop"});
    if (strip->at("content").text() != " ") strip->at("content").refuse_as_unsupported();
    if (strip->at("stop").integer() != 0) strip->at("stop").refuse_as_unsupported();
    const int64_t spaces = strip->at("start").integer();
    if (spaces != 0 && spaces != 1) strip->at("start").refuse_as_unsupported();
    if (spaces == 1) decoding.start = Decoding::Start::kDropsOneSpace;
  }
  if (next != steps.end()) next->at("type").refuse_as_unsupported();
  return decoding;
}

void read_template_processing(const Field& step, Definition& definition) {
  step.allow_only({"type", "single", "pair", "special_tokens"});
  const Field& single = step.at("single");
  const auto check_length = [&](size_t length) {
    if (length <= kLongestTemplate) return;
    refuse("{} has more than {} tokens", single.place, kLongestTemplate);
  };
  check_length(single.elements().size());
  int texts = 0;
  for (const Field& item : single.elements()) {
    item.allow_only({"Sequence", "SpecialToken"});
    if (item.find("Sequence")) {
      ++texts;
      continue;
    }
    const Field& special = step.at("special_tokens").at(item.at("SpecialToken").at("id").text());
    for (const Field& id : special.at("ids").elements()) {
      (texts == 0 ? definition.prefix : definition.suffix)
          .push_back(definition.vocabulary.checked(id.integer(), id.place));
    }
    check_length(definition.prefix.size() + definition.suffix.size());
  }
  if (texts != 1) refuse("{} must hold the text once", single.place);
}

/// BertProcessing or RobertaProcessing, whose other settings change offsets alone.
void read_cls_and_sep(const Field& step, Definition& definition) {
  step.allow_only({"type", "cls", "sep", "trim_offsets", "add_prefix_space"});
  const auto token_of = [&](const Field& pair) {
    const std::vector<Field> parts = pair.elements();
    if (parts.size() != 2) refuse("{} must be a token and its id", pair.place);
    return definition.vocabulary.checked(parts[1].integer(), parts[1].place);
  };
  definition.prefix = {token_of(step.at("cls"))};
  definition.suffix = {token_of(step.at("sep"))};
}

}  // namespace

const std::string& insertion(const Field& value) { return text_within(value, kLongestInsertion); }

Pattern read_regex(const Field& expression) {
  return Pattern::regex(text_within(expression, kLongestPattern));
}

void read_steps(const Field& root, Definition& definition) {
  for (const Field& step : steps_of(root, "normalizer", "normalizers")) {
    definition.normalizers.push_back(read_normalizer(step));
  }
  for (const Field& step : steps_of(root, "pre_tokenizer", "pretokenizers")) {
    definition.pre_tokenizers.push_back(read_pre_tokenizer(step));
  }
  definition.decoding = read_decoding(steps_of(root, "decoder", "decoders"));
  if (!root.find("decoder")) definition.decoding.separator = " ";
}

bool read_template(const Field& root, Definition& definition) {
  bool found = false;
  for (const Field& step : steps_of(root, "post_processor", "processors")) {
    const Field& type = step.at("type");
    if (type.text() == "ByteLevel") {
      check_byte_level(step);  // It changes offsets alone.
    } else if (type.text() == "TemplateProcessing" && !found) {
      read_template_processing(step, definition);
      found = true;
    } else if ((type.text() == "BertProcessing" || type.text() == "RobertaProcessing") && !found) {
      read_cls_and_sep(step, definition);
      found = true;
    } else {
      type.refuse_as_unsupported();
    }
  }
  return found;
}

}  // namespace ferrule::tokenizer
