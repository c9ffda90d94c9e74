#pragma once

#include <initializer_list>

#include "config.hpp"
#include "ferrule/io.hpp"
#include "ferrule/speech.hpp"

namespace ferrule::speech {

/// config.json, or else Mistral's params.json.
Config read_settings(const std::string& folder);

/// Refuses any other model, and says what it is. `wanted` is such as "a Whisper folder".
ModelKind require_kind(const std::string& path, std::initializer_list<ModelKind> kinds,
                       std::string_view wanted);

/// Null if no file has it.
const TensorFile::Entry* find_entry(const std::vector<TensorFile>& files, std::string_view name);

/// Puts the files' tensors in the parameters' places, and makes those of one dimension f32. Any
/// that is missing, unused or mismatched is an InputError.
void map_weights(const std::string& folder, const nn::Layer& network,
                 const std::vector<TensorFile>& files, std::vector<Rename> renames,
                 std::vector<std::string> ignored);

/// Refuses the void backend.
void require_values(const Context& context);
/// The values of a model's result. If the weights have made any NaN, it is an InputError.
std::vector<float> checked_values(const std::string& folder, const Tensor& result);

}  // namespace ferrule::speech
