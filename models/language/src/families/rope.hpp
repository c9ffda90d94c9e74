#pragma once

#include "description.hpp"
#include "loading/settings.hpp"

namespace ferrule::language {

Rope plain_rope(int64_t head_size, double base);

/// Llama 3 slows the pairs that turn less than `low_turns` times within the original context, keeps
/// those above `high_turns`, and blends between.
struct Llama3Scaling {
  double factor = 8;
  double low_turns = 1;
  double high_turns = 4;
  double original_context = 8192;
};
Rope llama3_rope(int64_t head_size, double base, const Llama3Scaling& scaling);

/// From the object at `key`, which may be absent. `base` serves if it has no rope_theta.
Rope read_rope_object(Settings& config, const Description& model, const std::string& key,
                      double base);
/// From rope_theta with rope_scaling, or from rope_parameters.
Rope read_config_rope(Settings& config, const Description& model, double default_base = 10000);
/// The context before any scaling of the rope.
double read_gguf_original_context(Settings& metadata, const Description& model);
Rope read_gguf_rope(Settings& metadata, const Description& model, double default_base);

}  // namespace ferrule::language
