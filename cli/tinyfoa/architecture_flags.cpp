#include "tinyfoa/architecture_flags.hpp"

#include <algorithm>

#include "text.hpp"

namespace ferrule::cli {
namespace {

using tinyfoa::Architecture;
using tinyfoa::kMaxLayers;
using tinyfoa::kMaxWidth;

std::string describe(Architecture architecture, const std::vector<int64_t>& widths) {
  return (architecture == Architecture::fully_connected ? "fc with widths " : "lc with channels ") +
         join(widths, ",");
}

std::vector<int64_t> usual_channels(int64_t layers) {
  std::vector<int64_t> channels{16, 32};
  channels.resize(layers, 64);
  return channels;
}

}  // namespace

void ArchitectureFlags::declare(Options& options) {
  const tinyfoa::TrainOptions usual;
  options
      .choice<std::optional<Architecture>>(
          "--arch", architecture_,
          {{"fc", Architecture::fully_connected}, {"lc", Architecture::locally_connected}},
          "Fully connected layers, or locally connected ones for images")
      .default_text = "fc";
  options.integer("--layers", layers_, "Layers, trained one after another", {.max = kMaxLayers})
      .default_text = std::to_string(usual.layers);
  options.integer("--width", width_, "For fc: the units in each layer", {.max = kMaxWidth})
      .default_text = std::to_string(usual.width);
  options.integers("--channels", channels_, "For lc: each layer's channels").default_text =
      "the first --layers of 16,32,64,64...";
}

void ArchitectureFlags::apply(tinyfoa::TrainOptions& settings) const {
  if (settings.from) {
    check_agreement(*settings.from);
    settings.architecture = settings.from->architecture();
    return;
  }
  settings.architecture = architecture_.value_or(settings.architecture);
  if (settings.architecture == Architecture::fully_connected) {
    if (!channels_.empty()) refuse("--channels needs --arch lc; for fc, give --width");
    if (layers_ > 0) settings.layers = layers_;
    if (width_ > 0) settings.width = width_;
    return;
  }
  if (!channels_.empty() && std::ranges::max(channels_) > kMaxWidth) {
    refuse("--channels must each be at most {}", kMaxWidth);
  }
  if (width_ > 0) refuse("--width needs --arch fc; for lc, give --channels");
  if (layers_ > 0) settings.channels = usual_channels(layers_);
  if (!channels_.empty()) settings.channels = channels_;
  if (layers_ > 0 && layers_ != std::ssize(settings.channels)) {
    refuse("--layers is {}, but --channels lists {}", layers_, counted(channels_.size(), "layer"));
  }
}

void ArchitectureFlags::check_agreement(const tinyfoa::Network& network) const {
  const std::vector<int64_t> widths = network.widths();
  const bool is_dense = network.architecture() == Architecture::fully_connected;
  const auto require = [&](const char* flag, bool agrees) {
    if (agrees) return;
    refuse("{} contradicts --from, whose model is {}; leave it out", flag,
           describe(network.architecture(), widths));
  };
  require("--arch", !architecture_ || *architecture_ == network.architecture());
  require("--layers", layers_ == 0 || layers_ == std::ssize(widths));
  require("--width",
          width_ == 0 || (is_dense && std::ranges::count(widths, width_) == std::ssize(widths)));
  require("--channels", channels_.empty() || (!is_dense && channels_ == widths));
}

std::vector<int64_t> widths_of(const tinyfoa::TrainOptions& settings) {
  if (settings.from) return settings.from->widths();
  return settings.architecture == Architecture::fully_connected
             ? std::vector(settings.layers, settings.width)
             : settings.channels;
}

uint64_t fewest_weight_bytes(const tinyfoa::TrainOptions& settings) {
  const std::vector<int64_t> widths = widths_of(settings);
  uint64_t bits = 0;
  for (size_t layer = 1; layer < widths.size(); ++layer) bits += widths[layer - 1] * widths[layer];
  return bits / 8;
}

std::string describe_network(const tinyfoa::TrainOptions& settings) {
  return describe(settings.architecture, widths_of(settings));
}

}  // namespace ferrule::cli
