#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

using optim::Optimizer;

template <class Kind, class Options>
void construct(Kind* self, const std::vector<Parameter>& parameters, const Options& options) {
  new (self) Kind(parameters, options);
}

template <class Kind, class O>
void bind_adam(nb::module_& module, const char* name, const char* doc) {
  nb::class_<Kind, Optimizer> type(module, name, doc);
  define_with(type, "__init__", construct<Kind, O>, doc, std::tuple("parameters"_a),
              key("learning_rate", &O::learning_rate), key("beta1", &O::beta1),
              key("beta2", &O::beta2), key("eps", &O::eps), key("weight_decay", &O::weight_decay));
}

}  // namespace

void bind_optimizers(nb::module_ module) {
  nb::class_<Optimizer> base(module, "Optimizer", "Updates f32 parameters in place.");
  // Ctrl-C must not leave half of the parameters stepped.
  define<Released>(base, "step", &Optimizer::step, "Updates each parameter that has a gradient.",
                   "gradients"_a);
  base.def_prop_rw("learning_rate", &Optimizer::learning_rate, &Optimizer::set_learning_rate)
      .def("state", &Optimizer::state,
           "Moments and step counts, for save_weights and load_weights.");
  show_fields(base, {"learning_rate"});

  using O = optim::SgdOptions;
  nb::class_<optim::Sgd, Optimizer> sgd(module, "Sgd",
                                        "Gradient descent, with PyTorch's momentum.");
  define_with(sgd, "__init__", construct<optim::Sgd, O>, "Gradient descent.",
              std::tuple("parameters"_a), key("learning_rate", &O::learning_rate),
              key("momentum", &O::momentum), key("weight_decay", &O::weight_decay),
              key("nesterov", &O::nesterov));
  bind_adam<optim::Adam, optim::AdamOptions>(module, "Adam", "Adam, with PyTorch's steps.");
  bind_adam<optim::AdamW, optim::AdamWOptions>(module, "AdamW",
                                               "Adam with decoupled weight decay.");

  define(module, "global_norm", optim::global_norm, "The norm of all the gradients together.",
         "gradients"_a);
  define(module, "clip_by_norm", optim::clip_by_norm,
         "Scales them to a global norm of at most this.", "gradients"_a, "max_norm"_a);
  define(module, "clip_by_value", optim::clip_by_value, "Clamps each element to [-limit, limit].",
         "gradients"_a, "limit"_a);
  define_with(module, "cosine_schedule", optim::cosine_schedule,
              "A function from the step to its rate, which falls along half a cosine.",
              std::tuple("peak_rate"_a, "steps"_a),
              key("warmup_steps", &optim::CosineOptions::warmup_steps),
              key("final_rate", &optim::CosineOptions::final_rate));
  module.def("step_schedule", optim::step_schedule, "first_rate"_a, "period"_a, "factor"_a = 0.1,
             "A function from the step to its rate, which is multiplied after every period.");
}

}  // namespace ferrule::python
