#pragma once

#include "base/output_lock.hpp"
#include "ferrule/tinyfoa.hpp"

namespace ferrule::cli {

/// Where `train` puts its model, and the checkpoint beside that.
class ModelOutput {
 public:
  /// A path that cannot be written, or that holds a file of another kind, is an InputError.
  explicit ModelOutput(std::string path);

  /// Keeps other runs from the model, or is an InputError. Training claims the checkpoint.
  void lock();

  const std::string& checkpoint() const { return checkpoint_; }
  /// Saves the model, and only then removes the checkpoint.
  void finish(const tinyfoa::Network& network) const;

 private:
  std::string path_;
  std::string checkpoint_;
  std::optional<OutputLock> model_lock_;
};

}  // namespace ferrule::cli
