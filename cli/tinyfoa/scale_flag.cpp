#include "tinyfoa/scale_flag.hpp"

namespace ferrule::cli {

void declare_any_scale(Options& options, bool& any_scale) {
  options.flag("--any-scale", any_scale,
               "Accept data that seems to be in other units than the training data");
}

}  // namespace ferrule::cli
