#pragma once

#include "ferrule/generation.hpp"

namespace ferrule::language {

/// A chat format, as data.
struct ChatLayout {
  struct Turn {
    std::string open;
    std::string close;
    /// White space around the message is dropped.
    bool trims = false;
  };
  enum class SystemPlace { own_turn, first_message, last_message };

  std::string name;
  /// What is a token of its own in the markup, if the vocabulary has it.
  std::vector<std::string> markers;
  std::string end_of_turn;
  bool wants_begin_token = false;

  Turn system;
  SystemPlace system_place = SystemPlace::own_turn;
  std::optional<std::string> default_system;
  /// Comes before the user's first turn.
  std::string preamble;
  Turn user;
  Turn assistant;
  /// Comes between the model's turn and the user's next.
  std::string between_exchanges;
  /// Comes last, to have the model answer.
  std::string cue;
  /// Earlier answers lose everything up to </think>.
  bool drops_reasoning = false;
};

/// An unknown format is an InputError.
ChatLayout recognize_chat_layout(std::string_view jinja, Date today);

}  // namespace ferrule::language
