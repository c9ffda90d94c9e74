#include "training/overhead.hpp"

#include <algorithm>

#include "base/machine.hpp"
#include "layers/binary_layer.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr int64_t kKiB = 1024;

/// A block of the inputs is copied to be centred, and each thread has tables for the whole batch.
int64_t dense_workspace(int64_t inputs, bool takes_bits, const TrainingPlan& plan,
                        int64_t threads) {
  const int64_t columns = inputs / plan.slices + 2 * kWordBits;
  return plan.batch * (columns * (takes_bits ? 1 : 4) + threads * kKiB);
}

/// Each thread transposes a band of the images, of one column if that is all that 2 MiB can hold.
int64_t local_workspace(int64_t inputs, int64_t outputs, const TrainingPlan& plan,
                        int64_t threads) {
  const int64_t samples = plan.batch + 32;
  const int64_t column = (9 * inputs + outputs) * samples + 9 * inputs * (outputs + 16);
  return threads * std::max(2080 * kKiB, 4 * column);
}

}  // namespace

size_t program_bytes() {
  // What training adds to a program that is larger than the usual one.
  constexpr size_t kTrainingCodeBytes = size_t{1} << 20;
  return resident_bytes() + kTrainingCodeBytes;
}

size_t name_bytes(const Schema& schema) {
  constexpr size_t kEntryBytes = 1024;
  constexpr size_t kCopies = 16;
  size_t bytes = 0;
  for (const std::string& name : schema.class_names) bytes += kEntryBytes + kCopies * name.size();
  for (const std::string& name : schema.feature_names) {
    bytes += 2 * (kEntryBytes + kCopies * name.size());
  }
  return bytes;
}

size_t workspace_bytes(const Blueprint& blueprint, const TrainingPlan& plan, int64_t threads) {
  // The panels of a product of floats.
  int64_t most = threads * 768 * kKiB;
  const Shape& sample = blueprint.schema.sample_shape;
  const bool is_dense = blueprint.architecture == Architecture::fully_connected;
  int64_t inputs = sample.element_count();
  if (!is_dense) inputs = sample.rank() == 3 ? sample[0] : 1;
  bool takes_bits = false;
  for (const int64_t width : blueprint.widths) {
    most = std::max(most, is_dense ? dense_workspace(inputs, takes_bits, plan, threads)
                                   : local_workspace(inputs, width, plan, threads));
    inputs = width;
    takes_bits = true;
  }
  constexpr int64_t kStackBytes = 256 * kKiB;
  return most + threads * kStackBytes;
}

}  // namespace ferrule::tinyfoa
