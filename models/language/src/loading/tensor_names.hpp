#pragma once

#include "families/family.hpp"

namespace ferrule::language {

/// From the decoder's name for a parameter to that in a Hugging Face folder.
std::string folder_name(std::string name, const LayerNames& exceptions = {});

/// transformers takes a text model's tensors under any of the prefixes that its classes save, or
/// none. This gives the name under that of a plain causal model, as folder_name() does.
std::string with_usual_prefix(std::string_view name);

/// Whether a folder's tensor belongs to a part for images.
bool is_in_vision_tower(std::string_view name);
/// The same for images or audio.
bool is_in_front_end(std::string_view name);

/// The same tensors, under the names that `rename` gives. Those that get none are left out.
TensorFile with_names(const TensorFile& file,
                      const std::function<std::optional<std::string>(const std::string&)>& rename);

}  // namespace ferrule::language
