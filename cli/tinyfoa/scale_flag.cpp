#include "tinyfoa/scale_flag.hpp"

#include "standard_streams.hpp"

namespace ferrule::cli {

void declare_any_scale(Options& options, bool& any_scale) {
  options.flag("--any-scale", any_scale,
               "Accept data that seems to be in other units than the training data");
}

void tell_note(const std::string& note) { tell("note: {}\n", printable(note)); }

}  // namespace ferrule::cli
