#include "generation/chat_layout.hpp"

#include <array>
#include <ctime>

#include "base/refuse.hpp"
#include "generation/jinja_source.hpp"

namespace ferrule::language {
namespace {

using SystemPlace = ChatLayout::SystemPlace;

std::string iso_date(Date date) {
  return fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

std::string worded_date(Date date) {
  constexpr std::array kMonths{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                               "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  return fmt::format("{:02} {} {}", date.day, kMonths.at(date.month - 1), date.year);
}

/// The strings that the template assigns to a variable, with the date where it adds `today`.
std::optional<std::string> assigned(const JinjaSource& source, const std::string& variable,
                                    Date today) {
  std::optional<std::string> value;
  for (const auto& [code, text] : source.literals()) {
    if (!value) {
      if (code.ends_with("set" + variable + "=")) value = text;
    } else if (code == "+" || code == "+today+") {
      *value += code == "+" ? text : iso_date(today) + text;
    } else {
      break;
    }
  }
  return value;
}

/// What the template writes between `open` and `close` without any variable.
std::optional<std::string> fixed_message(const JinjaSource& source, const std::string& open,
                                         const std::string& close) {
  for (const auto& [code, text] : source.literals()) {
    const size_t start = text.find(open);
    const size_t end = text.find(close, start);
    if (end != text.npos) return text.substr(start + open.size(), end - start - open.size());
  }
  return std::nullopt;
}

ChatLayout chatml(const JinjaSource& source) {
  const auto turn = [&](const std::string& role) {
    return ChatLayout::Turn{"<|im_start|>" + role + "\n", "<|im_end|>\n",
                            source.has("|trim+'<|im_end|>")};
  };
  const std::string thinking_cue = turn("assistant").open + "<think>\n";
  return {.name = "ChatML",
          .markers = {"<|im_start|>", "<|im_end|>", "<think>"},
          .end_of_turn = "<|im_end|>",
          .system = turn("system"),
          .default_system = fixed_message(source, turn("system").open, "<|im_end|>"),
          .user = turn("user"),
          .assistant = turn("assistant"),
          .cue = source.has("'" + thinking_cue + "'") ? thinking_cue : turn("assistant").open,
          .drops_reasoning = source.has("split('</think>')")};
}

ChatLayout llama3(const JinjaSource& source, Date today) {
  const auto turn = [](const std::string& role) {
    return ChatLayout::Turn{"<|start_header_id|>" + role + "<|end_header_id|>\n\n", "<|eot_id|>",
                            true};
  };
  ChatLayout layout{.name = "Llama 3",
                    .markers = {"<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"},
                    .end_of_turn = "<|eot_id|>",
                    .system = turn("system"),
                    .user = turn("user"),
                    .assistant = turn("assistant"),
                    .cue = turn("assistant").open};
  // From 3.1 on there is always a system turn. 3.1 states a fixed date in it, and 3.2 today's.
  if (const auto cutoff = source.literal_with("Cutting Knowledge Date")) {
    const auto fixed_date = assigned(source, "date_string", today);
    const bool is_fixed = fixed_date && !source.has("strftime_now");
    layout.system.open +=
        fmt::format("{}Today Date: {}\n\n", *cutoff, is_fixed ? *fixed_date : worded_date(today));
    layout.default_system = "";
  }
  return layout;
}

ChatLayout llama2() {
  return {.name = "Llama 2",
          .markers = {"<s>", "</s>"},
          .end_of_turn = "</s>",
          .system = {"<<SYS>>\n", "\n<</SYS>>\n\n"},
          .system_place = SystemPlace::first_message,
          .user = {"[INST] ", " [/INST]", true},
          .assistant = {" ", " </s>", true},
          .between_exchanges = "<s>"};
}

/// Mistral's releases differ in their spaces, and in where the system prompt goes.
ChatLayout mistral(const JinjaSource& source, Date today) {
  const auto space_if = [&](std::string_view part) -> std::string {
    return source.has(part) ? " " : "";
  };
  ChatLayout layout{.name = "Mistral",
                    .markers = {"</s>", "[INST]", "[/INST]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"},
                    .end_of_turn = "</s>",
                    .system = {"", "\n\n"},
                    .system_place = source.has("loop.lastandsystem_message")
                                        ? SystemPlace::last_message
                                        : SystemPlace::first_message,
                    .default_system = assigned(source, "default_system_message", today),
                    .user = {space_if("' [INST]") + "[INST]" + space_if("[INST] '"),
                             space_if("' [/INST]") + "[/INST]"},
                    .assistant = {space_if("' '+message"), "</s>" + space_if("eos_token+' '"),
                                  source.has("|trim+eos_token")}};
  if (source.has("[SYSTEM_PROMPT]")) {
    layout.system = {"[SYSTEM_PROMPT]" + space_if("[SYSTEM_PROMPT] '"), "[/SYSTEM_PROMPT]"};
    layout.system_place = SystemPlace::own_turn;
  }
  return layout;
}

ChatLayout gemma() {
  return {.name = "Gemma",
          .markers = {"<start_of_turn>", "<end_of_turn>"},
          .end_of_turn = "<end_of_turn>",
          .system = {"", "\n\n"},
          .system_place = SystemPlace::first_message,
          .user = {"<start_of_turn>user\n", "<end_of_turn>\n", true},
          .assistant = {"<start_of_turn>model\n", "<end_of_turn>\n", true},
          .cue = "<start_of_turn>model\n"};
}

ChatLayout apertus(const JinjaSource& source, Date today) {
  ChatLayout layout{.name = "Apertus",
                    .end_of_turn = "<|assistant_end|>",
                    .default_system = fixed_message(source, "<|system_start|>", "<|system_end|>")};
  const auto add_turn = [&](const std::string& role) {
    const ChatLayout::Turn turn{"<|" + role + "_start|>", "<|" + role + "_end|>"};
    layout.markers.insert(layout.markers.end(), {turn.open, turn.close});
    return turn;
  };
  layout.system = add_turn("system");
  layout.user = add_turn("user");
  layout.assistant = add_turn("assistant");
  layout.cue = layout.assistant.open;
  const ChatLayout::Turn developer = add_turn("developer");
  layout.preamble =
      developer.open + "Deliberation: disabled\nTool Capabilities: disabled" + developer.close;
  if (const auto dated = source.literal_with("Current date: ")) {
    layout.default_system = *dated + iso_date(today);
  }
  return layout;
}

ChatLayout layout_of(const JinjaSource& source, Date today) {
  if (source.has("<|user_start|>") && source.has("<|developer_start|>")) {
    return apertus(source, today);
  }
  // Phi-4 has ChatML's markers in another layout.
  if (source.has("<|im_start|>") && source.has("<|im_end|>") && !source.has("<|im_sep|>")) {
    return chatml(source);
  }
  if (source.has("<|start_header_id|>") && source.has("<|eot_id|>")) return llama3(source, today);
  if (source.has("<start_of_turn>") && source.has("<end_of_turn>")) return gemma();
  if (source.has("[INST]") && source.has("[/INST]")) {
    return source.has("<<SYS>>") ? llama2() : mistral(source, today);
  }
  refuse(
      "the model's chat template has an unknown format; the known ones are ChatML, Llama 2, Llama "
      "3, Mistral, Gemma and Apertus. Write the markup in a plain prompt instead");
}

}  // namespace

Date Date::today() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return {local.tm_year + 1900, local.tm_mon + 1, local.tm_mday};
}

ChatLayout recognize_chat_layout(std::string_view jinja, Date today) {
  if (today.month < 1 || today.month > 12) {
    refuse("a date's month must be from 1 to 12, not {}", today.month);
  }
  const JinjaSource source(jinja);
  ChatLayout layout = layout_of(source, today);
  layout.wants_begin_token = source.has("bos_token");
  return layout;
}

}  // namespace ferrule::language
