#pragma once

#include <string>

namespace ferrule::cli {

/// What to take from a repository when no file of it is named.
enum class ModelFormat { folder, onnx };

/// The argument itself, unless it is no file and the command was started from Python, whose package
/// may then fetch it as a Hugging Face name.
std::string locate_model(const std::string& argument, ModelFormat format);

}  // namespace ferrule::cli
