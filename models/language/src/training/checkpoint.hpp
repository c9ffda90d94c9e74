#pragma once

#include <filesystem>

#include "ferrule/io.hpp"
#include "training/job.hpp"
#include "training/trainer.hpp"

namespace ferrule::language {

/// How far a run has come.
struct Progress {
  int64_t steps_done = 0;
  /// What the chat template was told, so that another day gives the same tokens.
  Date today = Date::today();
  std::optional<double> loss_before;
};

/// The file in an output folder from which a run goes on.
class CheckpointFile {
 public:
  explicit CheckpointFile(const std::filesystem::path& folder)
      : path_(folder / "checkpoint.safetensors") {}

  const std::string& path() const { return path_; }
  Progress progress(const Context& context) const;
  /// Refuses the checkpoint of a run with other settings.
  void restore(const Trainer& trainer, const Metadata& settings) const;
  void save(const Trainer& trainer, Metadata settings, const Progress& progress) const;

 private:
  TensorFile open(const Context& context) const;

  std::string path_;
};

/// All that decides a run's result, by names for a message. Call it before the first update.
Metadata settings_of(const Job& job, const Model& model, const Adapter& adapter,
                     const FinetuneOptions& options);

}  // namespace ferrule::language
