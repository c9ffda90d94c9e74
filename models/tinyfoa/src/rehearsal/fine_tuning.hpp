#pragma once

#include "rehearsal/rehearsal.hpp"

namespace ferrule::tinyfoa {

/// The model's schema, with the data's other classes after its own.
Schema with_new_classes(Schema schema, const Dataset& data);

/// Says which classes are new, and which are kept without samples.
void note_classes(const Network& original, const Dataset& data, const Quotas& quotas,
                  const NoteTaker& on_note);

/// check_scale() of the classes that the model knows, since a new one may lie anywhere. Data that
/// has only new ones is checked whole.
void check_known_classes(const Network& original, const Dataset& data, const Quotas& quotas,
                         const NoteTaker& on_note);

/// Gives a layer the parameters of the original's, and keeps its own head for the new classes.
void inherit_layer(const Model& original, const Model& model, int64_t index);

/// `data` has the classes of `tuned`.
FineTuning compare_models(const Model& original, const Model& tuned, const Dataset& data,
                          const TrainOptions& options, const std::function<void()>& on_read);

}  // namespace ferrule::tinyfoa
