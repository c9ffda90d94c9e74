#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::cli {

/// Where `train` puts its model, and the checkpoint beside that.
class ModelOutput {
 public:
  /// A path that cannot be written, or that would replace one of the inputs, is an InputError.
  ModelOutput(const Context& context, std::string path, const std::vector<std::string>& inputs);

  const std::string& checkpoint() const { return checkpoint_; }
  bool has_checkpoint() const;
  /// Renames an earlier run's checkpoint, if there is one, and says so.
  void set_checkpoint_aside() const;
  /// Saves the model, and only then removes the checkpoint.
  void finish(const tinyfoa::Network& network) const;

 private:
  std::string path_;
  std::string checkpoint_;
};

}  // namespace ferrule::cli
