#include "binding/parts.hpp"

namespace ferrule::python {

void bind_planner(nb::module_& module) {
  record<Plan::Output>(module, "PlannedOutput", "A result that was not computed.",
                       key("shape", &Plan::Output::shape), key("dtype", &Plan::Output::dtype));
  record<Plan>(module, "Plan", "What some work would give and cost.",
               key("outputs", &Plan::outputs), key("parameters", &Plan::parameters),
               key("weight_bytes", &Plan::weight_bytes), key("flops", &Plan::flops),
               key("peak_bytes", &Plan::peak_bytes));
  nb::class_<Planner> type(module, "Planner",
                           "Runs work on the void backend, which has shapes and no bytes.");
  type.def(nb::init<>())
      .def_prop_ro(
          "context", [](const Planner& self) { return self.context(); },
          "Build the network and its inputs in this context.");
  define(type, "forward", &Planner::forward, "One forward pass. The shape includes the batch.",
         "network"_a, "shape"_a, "dtype"_a = DType::f32);
  define(
      type, "run",
      [](const Planner& self, const nn::Layer& network, const std::function<void()>& work) {
        return self.run(network, work);
      },
      "Calls `work` twice, since state that the first call makes adds to later peaks.", "network"_a,
      "work"_a);
}

}  // namespace ferrule::python
