#pragma once

#include "families/family.hpp"
#include "ferrule/nn.hpp"

namespace ferrule::language {

/// Puts the files' tensors in the parameters' places. Any that is missing, unused or mismatched is
/// an InputError.
void map_weights(const std::string& path, const std::vector<NamedParameter>& parameters,
                 const std::vector<TensorFile>& files, const std::vector<std::string>& ignored);

size_t bytes_stored_in(const std::vector<TensorFile>& files);

/// Makes norm weights and biases f32, and adds the offset to the former. Matrices stay mapped.
void widen_vectors(const nn::Layer& decoder, double norm_offset);

}  // namespace ferrule::language
