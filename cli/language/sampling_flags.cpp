#include "language/sampling_flags.hpp"

#include <cmath>
#include <memory>

namespace ferrule::cli {
namespace {

/// Declares an option without a default, through one of Options' functions.
template <class T, class... Limits>
void declare_optional(Options& options,
                      Option& (Options::*declare)(const std::string&, T&, const std::string&,
                                                  Limits...),
                      const std::string& name, std::optional<T>& target, const std::string& help,
                      std::type_identity_t<Limits>... limits) {
  const auto value = std::make_shared<T>();
  Option& option = (options.*declare)(name, *value, help, limits...);
  option.default_text.clear();
  option.store = [parse = option.store, value, &target](const std::string& text) {
    parse(text);
    target = *value;
  };
}

}  // namespace

void declare_generation_settings(Options& options, language::GenerationSettings& settings) {
  declare_optional(options, &Options::integer, "--max-tokens", settings.max_tokens,
                   "Stop after this many new tokens", Range{.min = 0});
  options.add(
      {.name = "--stop",
       .value_name = "TEXT",
       .help = "Stop before this text; may be repeated",
       .repeats = true,
       .store = [&settings](const std::string& text) { settings.stop_strings.push_back(text); }});
  declare_optional(
      options, &Options::number, "--temperature", settings.temperature,
      "0 always takes the likeliest token (default: the model's; else only a chat samples)", 0,
      INFINITY);
  declare_optional(options, &Options::integer, "--top-k", settings.top_k,
                   "Draw from the N likeliest tokens; 0 for all", Range{.min = 0});
  declare_optional(options, &Options::number, "--top-p", settings.top_p,
                   "Draw from the likeliest tokens whose probabilities add up to X", 0, 1);
  declare_optional(options, &Options::number, "--min-p", settings.min_p,
                   "Draw from the tokens that are at least X times as likely as the likeliest", 0,
                   1);
  declare_optional(options, &Options::positive_number, "--repeat-penalty", settings.repeat_penalty,
                   "Above 1, makes tokens that have occurred less likely");
  declare_optional(options, &Options::integer, "--repeat-last-n", settings.repeat_last_n,
                   "Penalize only the last N tokens", Range{});
  options.seed("--seed", settings.seed, "Decides the draws");
  options.flag("--ignore-model-settings", settings.ignore_model_settings,
               "Take no default for these from the model's files");
}

}  // namespace ferrule::cli
