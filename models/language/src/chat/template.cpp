#include "chat/template.hpp"

#include <algorithm>
#include <chrono>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "jinja/interpreter.hpp"
#include "jinja/strings.hpp"

namespace ferrule::language {
namespace {

using jinja::Origin;
using jinja::Text;
using jinja::Value;

std::tm local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return local;
}

/// The present time of day. It then stands still, or each turn would start with a new prompt.
std::tm time_on(Date date) {
  const bool is_valid = date.year >= 1 && date.year <= 9999 && date.month >= 1 &&
                        date.month <= 12 && date.day >= 1 && date.day <= 31 &&
                        (std::chrono::year(date.year) / date.month / date.day).ok();
  if (!is_valid) refuse("{}-{}-{} is no date", date.year, date.month, date.day);
  std::tm time = local_time();
  time.tm_year = date.year - 1900;
  time.tm_mon = date.month - 1;
  time.tm_mday = date.day;
  timegm(&time);  // Works out the day of the week and of the year.
  return time;
}

/// Turns a chat into what the template sees, and counts its bytes.
class TemplateInput {
 public:
  TemplateInput(const Chat& chat, const ChatTemplate::Tokens& tokens) {
    jinja::Values messages;
    for (const Message& message : all_messages(chat)) messages.push_back(convert(message));
    if (messages.empty()) refuse("the chat has no message");
    if (chat.variables.contains("messages")) refuse("messages cannot be set as a variable");
    // Of two with one name, the later counts.
    for (const auto& [name, spelling] : tokens) add(name, Text(spelling));
    add("messages", std::move(messages));
    add("tools", jinja::None{});
    add("documents", jinja::None{});
    add("add_generation_prompt", chat.add_generation_prompt);
    for (const auto& [name, value] : chat.variables) {
      const bool is_marker = name == "bos_token" || name == "eos_token" || tokens.contains(name);
      add(name, convert(name, value, is_marker ? Origin::kTemplate : Origin::kInput));
    }
  }

  const jinja::Entries& variables() const { return variables_; }
  size_t bytes() const { return bytes_; }

 private:
  void add(std::string_view name, Value value) {
    variables_.emplace_back(Text(name), std::move(value));
  }

  Value convert(const std::string& text, Origin origin) {
    if (const std::optional<size_t> offset = find_invalid_utf8(text)) {
      refuse("a message is not UTF-8: byte 0x{:02X} at offset {} starts no character",
             static_cast<uint8_t>(text[*offset]), *offset);
    }
    bytes_ += text.size();
    return Text(text, origin);
  }

  Value convert(std::string_view name, const TemplateValue& value, Origin origin) {
    bytes_ += value.json().size();
    return Value::from_json(parse_json(in_quotes(name), value.json()), origin);
  }

  Value convert(const Message& message) {
    constexpr size_t kBytesOfMarkup = 64;
    bytes_ += kBytesOfMarkup;
    // Many templates build a marker from the role, as in '<|' + role + '|>'.
    const bool is_word = std::ranges::all_of(
        message.role, [](char letter) { return is_ascii_alphanumeric(letter) || letter == '_'; });
    jinja::Entries entries;
    entries.emplace_back(Text("role"),
                         convert(message.role, is_word ? Origin::kTemplate : Origin::kInput));
    if (message.content) {
      entries.emplace_back(Text("content"), convert(*message.content, Origin::kInput));
    }
    for (const auto& [name, field] : message.fields) {
      // transformers leaves out what is None.
      if (field.json() == "null") continue;
      if (name == "role" || (name == "content" && message.content)) {
        refuse("a message has {} both as a member and in its fields", name);
      }
      entries.emplace_back(convert(name, Origin::kInput), convert(name, field, Origin::kInput));
    }
    if (!message.audio.empty()) {
      jinja::Values counts;
      for (const Tensor& rows : message.audio) {
        counts.emplace_back(rows.shape(0));
        bytes_ += rows.shape(0) * kBytesOfMarkup;
      }
      entries.emplace_back(Text("audio"), std::move(counts));
    }
    alias_reasoning(entries);
    return entries;
  }

  /// Templates read it by two names, and callers give it by three.
  static void alias_reasoning(jinja::Entries& entries) {
    for (const char* name : {"reasoning_content", "thinking", "reasoning"}) {
      const Value* found = jinja::find_entry(entries, Text(name));
      if (found == nullptr) continue;
      const Value reasoning = *found;
      if (!jinja::find_entry(entries, Text("thinking"))) {
        entries.emplace(entries.begin(), Text("thinking"), reasoning);
      }
      return jinja::set_entry(entries, Text("reasoning_content"), reasoning);
    }
  }

  jinja::Entries variables_;
  size_t bytes_ = 0;
};

std::string text_between(std::string_view text, std::string_view first, std::string_view second) {
  const size_t found = text.find(first);
  if (found == text.npos) return {};
  text.remove_prefix(found + first.size());
  const size_t end = second.empty() ? text.size() : text.find(second);
  return std::string(text.substr(0, end == text.npos ? 0 : end));
}

/// Such as <|im_end|> or [INST].
std::string opening_marker(std::string_view text) {
  text = jinja::strip(text, jinja::Side::kLeft);
  if (!text.starts_with('<') && !text.starts_with('[')) return {};
  return std::string(text.substr(0, text.find(text[0] == '<' ? '>' : ']') + 1));
}

}  // namespace

Date Date::today() {
  const std::tm now = local_time();
  return {now.tm_year + 1900, now.tm_mon + 1, now.tm_mday};
}

std::vector<Message> all_messages(const Chat& chat) {
  std::vector<Message> messages;
  if (chat.system) messages.push_back({"system", chat.system});
  messages.insert(messages.end(), chat.history.begin(), chat.history.end());
  for (size_t index = 0; index < chat.messages.size(); ++index) {
    messages.push_back({index % 2 == 0 ? "user" : "assistant", chat.messages[index]});
  }
  return messages;
}

ChatTemplate::ChatTemplate(std::string name, std::string_view source,
                           std::optional<std::string> tool_source, Tokens tokens, Date today)
    : name_(std::move(name)),
      tree_(blame(name_, [&] { return jinja::parse(source); })),
      tool_source_(std::move(tool_source)),
      tokens_(std::move(tokens)),
      now_(time_on(today)) {
  const Seams around = seams(tokens_);
  end_of_turn_ = opening_marker(around.after_last_answer);
  // Some formats have no end of a turn but the start of the next.
  if (end_of_turn_.empty()) end_of_turn_ = opening_marker(around.after_answer);
}

bool ChatTemplate::uses(std::string_view variable) const {
  return std::ranges::count(tree_.names, variable) != 0 ||
         (tool_source_ && tool_source_->find(variable) != std::string::npos);
}

Text ChatTemplate::render(const Chat& chat, const Tokens& tokens) const {
  return render(chat, tokens, UINT64_MAX);
}

Text ChatTemplate::render(const Chat& chat, const Tokens& tokens, uint64_t most_steps) const {
  const TemplateInput input(chat, tokens);
  jinja::Limits limits = jinja::Limits::for_input(input.bytes());
  limits.steps = std::min(limits.steps, most_steps);
  const auto run = [&](const jinja::Tree& tree) {
    return jinja::render(tree, input.variables(), now_, limits);
  };
  const auto tools = chat.variables.find("tools");
  if (tool_source_ && tools != chat.variables.end() && tools->second.json() != "null") {
    return blame(name_ + " tool_use", [&] { return run(jinja::parse(*tool_source_)); });
  }
  return blame(name_, [&] { return run(tree_); });
}

ChatTemplate::Seams ChatTemplate::seams(const Tokens& tokens) const {
  // Real templates take a few thousand, and a runaway one should not cost its whole budget again.
  constexpr uint64_t kMostSteps = 200'000;
  const std::string question = "Opening words";
  const std::string answer = "Answering words";
  const std::string next = "Closing words";
  const auto text_of = [&](std::vector<std::string> messages) {
    try {
      const Chat chat{.messages = std::move(messages), .add_generation_prompt = false};
      return std::string(render(chat, tokens, kMostSteps).view());
    } catch (const InputError&) {
      // It may still take the chats that it is given, and otherwise they report the cause.
      return std::string();
    }
  };
  const std::string longer = text_of({question, answer, next});
  return {text_between(longer, question, answer), text_between(longer, answer, next),
          text_between(text_of({question, answer}), answer, "")};
}

}  // namespace ferrule::language
