#pragma once

#include "file/model_file.hpp"

namespace ferrule::onnx {

/// Refuses a model that would be too large or too deep with each call of a function expanded. It
/// looks at each function once, so a short file that doubles at every level costs nothing.
void check_expanded_size(const ModelFile& file);

}  // namespace ferrule::onnx
