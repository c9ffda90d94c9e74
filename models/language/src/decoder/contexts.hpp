#pragma once

#include "ferrule/hardware.hpp"
#include "ferrule/placement.hpp"

namespace ferrule::language {

/// The context of each part of a decoder.
class PartContexts {
 public:
  PartContexts(const Context& context, const std::optional<Placement>& placement)
      : device_(context),
        host_(placement && placement->is_split() ? host_context(context) : context),
        placement_(placement.value_or(Placement{})) {}

  const Context& embedding() const { return placement_.embedding_on_device ? device_ : host_; }
  const Context& output() const { return placement_.output_on_device ? device_ : host_; }
  const Context& layer(size_t index) const {
    const int64_t place = static_cast<int64_t>(index) - placement_.first_device_layer;
    return place >= 0 && place < placement_.device_layers ? device_ : host_;
  }
  /// The same values in the context that the model was loaded in.
  Tensor for_caller(const Tensor& result) const;

 private:
  Context device_;
  Context host_;
  Placement placement_;
};

}  // namespace ferrule::language
