#pragma once

#include "model.hpp"

// What a model keeps of each class in place of its samples: a normal distribution of the
// standardized inputs. Its rows are the mean, each input's remaining deviation, and the main
// directions, each as long as its deviation.
namespace ferrule::tinyfoa {

/// The spread of fewer samples would give them away.
inline constexpr int64_t kFewestDescribedSamples = 5;

/// Gives `visit` each sample's index and label, in order.
void for_each_label(const Context& context, const Dataset& data,
                    const std::function<void(int64_t, int32_t)>& visit,
                    const std::function<void()>& on_read = {});

/// The samples of each class. Empty on a backend that holds no values.
std::vector<int64_t> count_classes(const Context& context, const Dataset& data,
                                   const std::function<void()>& on_read = {});

/// Describes each class by its samples in `inputs`, which are standardized. `counts` are those of
/// real samples, since `inputs` may also hold draws. A class keeps what `earlier` says of it,
/// unless it has enough new ones.
ClassStatistics describe_classes(const Model& model, const Dataset& inputs,
                                 const std::vector<int64_t>& counts,
                                 const ClassStatistics& earlier);

/// chunk_rows() raw samples of a class in f32, within the range of the model's training data.
Tensor draw_from_class(const Model& model, int64_t label, Seed seed);

/// How many samples to handle at a time, so that large ones take little memory.
int64_t chunk_rows(const Schema& schema);

}  // namespace ferrule::tinyfoa
