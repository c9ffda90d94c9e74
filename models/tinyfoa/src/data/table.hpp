#pragma once

#include "ferrule/tinyfoa/dataset.hpp"

namespace ferrule::tinyfoa {

/// Reads a CSV or TSV file. open_dataset sends here every file that is of no other known kind.
std::unique_ptr<Dataset> read_table(const std::string& path, const DataOptions& options);

}  // namespace ferrule::tinyfoa
