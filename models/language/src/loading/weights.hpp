#pragma once

#include "families/family.hpp"
#include "ferrule/nn.hpp"

namespace ferrule::language {

/// Gives a decoder's parameters the names that a Hugging Face folder has for them.
std::vector<NamedParameter> with_folder_names(std::vector<NamedParameter> parameters,
                                              const LayerNames& exceptions);

/// Puts the files' tensors in the parameters' places. Any that is missing, unused or mismatched is
/// an InputError.
void map_weights(const std::string& path, const std::vector<NamedParameter>& parameters,
                 const Source& source, const std::vector<std::string>& ignored);

/// Makes norm weights and biases f32, and adds the offset to the former. Matrices stay mapped.
void widen_vectors(const nn::Layer& decoder, double norm_offset);

}  // namespace ferrule::language
