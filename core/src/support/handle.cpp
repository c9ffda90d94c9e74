#include "ferrule/detail/handle.hpp"

namespace ferrule::detail {

void Counted::destroy() noexcept { delete this; }

}  // namespace ferrule::detail
