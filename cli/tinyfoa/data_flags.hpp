#pragma once

#include "ferrule/data.hpp"
#include "options.hpp"

namespace ferrule::cli {

/// --ignore, --group, --hop, --decimal, --encoding and --scratch.
void declare_reading(Options& options, data::DataOptions& data);
/// --label and --labels-file.
void declare_labels(Options& options, data::DataOptions& data);
/// --window, --keep and --fill-blanks, which a model then stores.
void declare_features(Options& options, data::DataOptions& data);

/// The options, with the reader's notes going to standard error.
data::DataOptions with_notes(data::DataOptions options);
/// Opens data, and shows the reader's notes on standard error.
std::unique_ptr<data::Dataset> open_with_notes(const std::string& path, data::DataOptions options);
/// The same for a test set: the test split of a folder that has one, and otherwise all of `path`.
std::unique_ptr<data::Dataset> open_for_testing(const std::string& path, data::DataOptions options);

}  // namespace ferrule::cli
