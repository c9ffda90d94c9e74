#pragma once

#include <optional>
#include <vector>

#include "adapter/name_regex.hpp"
#include "decoder/projection.hpp"

namespace ferrule::language {

inline constexpr size_t kLargestPeftConfig = 1'000'000;
inline constexpr double kHighestRank = 1 << 16;

/// What an adapter_config.json says. Modules have transformers' names, such as
/// "model.layers.0.mlp.up_proj".
struct PeftConfig {
  /// Names that end in one of the list, or else those that match the expression.
  struct Modules {
    std::vector<std::string> endings;
    std::optional<NameRegex> expression;

    bool contains(std::string_view module) const;
  };
  /// A number, and the modules that have another. The first to match counts.
  struct Patterned {
    double usual = 8;
    std::vector<std::pair<NameRegex, double>> exceptions;

    double of(std::string_view module) const;
  };

  /// Nothing if the config leaves them to the tensors.
  std::optional<Modules> targets;
  Modules excluded;
  /// All if empty.
  std::vector<int64_t> layers;
  Patterned rank;
  Patterned alpha;
  bool rank_stabilized = false;
  /// These were trained whole, and the adapter stores them.
  bool saves_embeddings = false;
  bool saves_output = false;
  /// Otherwise, training either of two tied tables parts them.
  bool keeps_tables_tied = false;

  /// `layer` is nothing for the output matrix.
  bool adapts(std::string_view module, std::optional<int64_t> layer) const;
  LoraOptions options_of(std::string_view module) const;
};

/// Any other method than LoRA, and any option that is on and not implemented, is an InputError.
PeftConfig read_peft_config(const std::string& path);

}  // namespace ferrule::language
