#pragma once

#include "ferrule/tinyfoa.hpp"
#include "options.hpp"

namespace ferrule::cli {

/// --arch, --layers, --width and --channels.
class ArchitectureFlags {
 public:
  void declare(Options& options);
  /// Fills in the architecture, from `settings.from` if there is one. A flag that would have no
  /// effect, or that contradicts that network, is an InputError.
  void apply(tinyfoa::TrainOptions& settings) const;

 private:
  void check_agreement(const tinyfoa::Network& network) const;

  std::optional<tinyfoa::Architecture> architecture_;
  int64_t layers_ = 0;
  int64_t width_ = 0;
  std::vector<int64_t> channels_;
};

/// Each layer's units, or its channels.
std::vector<int64_t> widths_of(const tinyfoa::TrainOptions& settings);
/// A bit for each pair of units or channels in neighbouring layers.
uint64_t fewest_weight_bytes(const tinyfoa::TrainOptions& settings);
/// "fc with widths 512,512"
std::string describe_network(const tinyfoa::TrainOptions& settings);

}  // namespace ferrule::cli
