#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::cli {

/// Passes on each sample of a stream as it arrives. A stream cannot be checked whole for other
/// units, so its first samples are held back while they are off the network's scale, and a few such
/// are an InputError. Once one fits, a sample that is off only gets a note.
void follow_stream(const tinyfoa::Network& network, const std::string& path,
                   const data::DataOptions& reading, bool any_scale,
                   const std::function<void(const data::Dataset&)>& answer);

}  // namespace ferrule::cli
