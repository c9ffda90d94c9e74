#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// train(), planned for a process whose program_bytes() are `program`.
Network train_in_program(const Context& context, const Dataset& training, const Dataset* test,
                         const TrainOptions& options, const Callbacks& callbacks, size_t program);

}  // namespace ferrule::tinyfoa
