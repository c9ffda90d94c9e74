#include "language/placement.hpp"

#include "json_output.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {

void note_split(const language::Model& model) {
  const std::optional<language::Placement>& placement = placement_of(model);
  if (!placement || !placement->is_split()) return;
  tell("placement: {}, since the model and a context of {} do not fit the device's {}\n",
       printable(to_string(*placement)), counted(model.context_length(), "token"),
       mebibytes(placement->free_bytes));
}

void print_placement(const std::optional<language::Placement>& placement) {
  if (!placement) return;
  fmt::print("placement:   {}\n", printable(to_string(*placement)));
  fmt::print("on device:   {}, of {} free\n", mebibytes(placement->device_bytes),
             mebibytes(placement->free_bytes));
}

Json placement_json(const std::optional<language::Placement>& placement) {
  if (!placement) return nullptr;
  return {{"device_backend", placement->device_backend},
          {"host_backend", text_or_null(placement->host_backend)},
          {"layers", placement->layers},
          {"first_device_layer", placement->first_device_layer},
          {"device_layers", placement->device_layers},
          {"embedding_on_device", placement->embedding_on_device},
          {"output_on_device", placement->output_on_device},
          {"device_bytes", placement->device_bytes},
          {"free_bytes", placement->free_bytes}};
}

}  // namespace ferrule::cli
