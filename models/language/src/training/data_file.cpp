#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "ferrule/detail/markup.hpp"
#include "ferrule/interruptible.hpp"
#include "training/examples.hpp"

namespace ferrule::language {
namespace {

constexpr size_t kLargestDataFile = size_t{1} << 30;
constexpr std::string_view kBlank = " \t\r\n";

/// The first two characters that are not blank.
std::string opening_of(std::string_view text) {
  const size_t first = text.find_first_not_of(kBlank);
  const size_t second = std::min(text.find_first_not_of(kBlank, first + 1), text.size());
  return fmt::format("{}{}", text[first], text.substr(second, 1));
}

bool holds_json_lines(const std::string& path, std::string_view text) {
  const std::string extension = ascii_lower(std::filesystem::path(path).extension().native());
  const std::string opening = opening_of(text);
  return extension == ".jsonl" || extension == ".json" || opening == "{\"" || opening == "[{";
}

/// So that a file from Windows teaches the same line ends.
std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t index = 0; index < text.size(); ++index) {
    if (text.substr(index, 2) != "\r\n") plain += text[index];
  }
  return plain;
}

class DataReader {
 public:
  DataReader(const Tokenizer& tokenizer, const ExampleOptions& options)
      : tokenizer_(tokenizer), options_(options) {
    if (std::min(options.longest_chat, options.longest_text) < 2) {
      refuse("the context must hold at least 2 tokens");
    }
  }

  void add_line(std::string_view text, int64_t line) {
    if (const std::string opening = opening_of(text); opening[0] == '[' || opening == "{") {
      refuse("each line must hold one whole JSON object; `jq -c` writes them so");
    }
    const Json record = parse_json("it is not one JSON object", text);
    const bool has_messages = !member(record, "messages").is_null();
    const Json& words = member(record, "text");
    if (has_messages == !words.is_null()) {
      std::vector<std::string> keys;
      for (const auto& item : record.items()) keys.push_back(item.key());
      refuse(R"(it must be an object with either "messages" or "text", but its keys are {})",
             keys.empty() || !record.is_object() ? "none" : quoted_list(keys));
    }
    if (has_messages) return add_chat(record, line);
    if (!words.is_string()) refuse(R"(its "text" must be a string)");
    const auto& document = words.get_ref<const std::string&>();
    if (document.empty()) refuse(R"(its "text" is empty)");
    std::vector<Token> tokens = tokenizer_.encode(document);
    const std::optional<Token> end = end_of_text();
    if (end && (tokens.empty() || tokens.back() != *end)) tokens.push_back(*end);
    add_text(tokens, line);
  }

  void add_text(const std::vector<Token>& tokens, int64_t line) {
    if (tokens.size() < 2) refuse("the text has one token, which leaves none to predict");
    // Each piece opens as the text does, or else repeats a token, so that its first new one counts.
    const bool has_opening = tokens.front() == tokenizer_.begin_token();
    const int64_t size = options_.longest_text - 1;
    for (int64_t first = 1; first < std::ssize(tokens); first += size) {
      Example piece{.tokens = {tokens[has_opening ? 0 : first - 1]}, .line = line};
      piece.tokens.insert(piece.tokens.end(), tokens.begin() + first,
                          tokens.begin() + std::min<int64_t>(first + size, std::ssize(tokens)));
      piece.counted.assign(piece.tokens.size(), true);
      piece.counted[0] = false;
      examples_.push_back(std::move(piece));
    }
    if (std::ssize(tokens) > options_.longest_text) ++cut_texts_;
  }

  std::vector<Example> finish(const std::string& path) {
    if (!long_chats_.empty()) {
      const auto [tokens, line] = long_chats_.front();
      refuse(
          "{}: line {}: the chat has {} tokens, but the context holds {}; shorten it, or use a "
          "longer context{}",
          path, line, tokens, options_.longest_chat,
          long_chats_.size() == 1
              ? ""
              : fmt::format(" ({} are too long, and the longest has {})", long_chats_.size(),
                            std::ranges::max(long_chats_).first));
    }
    if (cut_texts_ != 0 && options_.on_note) {
      options_.on_note(fmt::format("cutting {} into pieces of {} tokens",
                                   counted(cut_texts_, "text"), options_.longest_text));
    }
    if (!unused_keys_.empty() && options_.on_note) {
      options_.on_note("the chat template does not use " +
                       quoted_list({unused_keys_.begin(), unused_keys_.end()}));
    }
    return std::move(examples_);
  }

 private:
  std::optional<Token> end_of_text() const {
    const auto& spellings = detail::Markup{tokenizer_}.chat_settings().token_variables;
    const auto found = spellings.find("eos_token");
    return found != spellings.end() ? tokenizer_.find(found->second) : std::nullopt;
  }

  void add_chat(Json record, int64_t line) {
    if (!format_) labeller_.emplace(tokenizer_, format_.emplace(tokenizer_, options_.today));
    // TRL keeps the template's variables apart.
    if (const Json variables = member(record, "chat_template_kwargs"); variables.is_object()) {
      record.erase("chat_template_kwargs");
      record.update(variables);
    }
    const Chat chat = Chat::from_json(record.dump());
    for (const auto& [name, value] : chat.variables) {
      if (!format_->uses(name)) unused_keys_.insert(name);
    }
    int64_t longest = 0;
    for (Example& example : labeller_->label(chat)) {
      longest = std::max<int64_t>(longest, std::ssize(example.tokens));
      example.line = line;
      examples_.push_back(std::move(example));
    }
    if (longest > options_.longest_chat) long_chats_.emplace_back(longest, line);
  }

  const Tokenizer& tokenizer_;
  const ExampleOptions& options_;
  std::optional<ChatFormat> format_;
  std::optional<ChatLabeller> labeller_;
  std::set<std::string> unused_keys_;
  std::vector<Example> examples_;
  /// The tokens and the line of each.
  std::vector<std::pair<int64_t, int64_t>> long_chats_;
  int64_t cut_texts_ = 0;
};

}  // namespace

std::vector<Example> read_examples(const Tokenizer& tokenizer, const std::string& path,
                                   const ExampleOptions& options) {
  DataReader reader(tokenizer, options);
  const std::string text = read_text(path, kLargestDataFile, "data file");
  if (text.find_first_not_of(kBlank) == text.npos) refuse("{}: the file holds no text", path);
  if (!holds_json_lines(path, text)) {
    blame(path, [&] { reader.add_text(tokenizer.encode(with_plain_line_ends(text)), 1); });
    return reader.finish(path);
  }
  int64_t line = 1;
  for (size_t start = 0; start < text.size(); ++line) {
    Interruptible::poll();
    const size_t end = std::min(text.find('\n', start), text.size());
    // Files that were joined end to end may each bring a mark.
    const std::string_view record =
        without_byte_order_mark(std::string_view(text).substr(start, end - start));
    start = end + 1;
    if (record.find_first_not_of(kBlank) == record.npos) continue;
    blame(fmt::format("{}: line {}", path, line), [&] { reader.add_line(record, line); });
  }
  return reader.finish(path);
}

}  // namespace ferrule::language
