#include "base/ranges.hpp"
#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

/// Has a C++ scope last as long as a `with` block.
template <class Guard>
struct With {
  void enter() {
    if (guard) throw Error("this object has been entered already; make a new one");
    guard.emplace();
  }
  Guard& entered() {
    if (!guard) throw Error("a tape records within `with Tape() as tape:`");
    return *guard;
  }

  std::optional<Guard> guard;
};

template <class Guard>
void bind_block(nb::handle scope, const char* name, const char* doc) {
  nb::class_<With<Guard>>(scope, name, doc)
      .def(nb::init<>())
      .def("__enter__", &With<Guard>::enter)
      .def("__exit__",
           [](With<Guard>& self, const nb::args& /*exception*/) { self.guard.reset(); });
}

std::optional<Tensor> unless_undefined(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

Gradients accumulated(const Gradients& first, const Gradients& second) {
  const Tape::Pause pause;
  std::vector<Gradients::Entry> entries = first.entries();
  for (auto& [source, gradient] : entries) {
    if (const Tensor other = second.find(source); other.defined()) gradient = gradient + other;
  }
  for (const Gradients::Entry& entry : second.entries()) {
    if (!first.find(entry.source).defined()) entries.push_back(entry);
  }
  return Gradients(std::move(entries));
}

void bind_gradients(nb::module_& module) {
  nb::class_<Gradients> type(
      module, "Gradients",
      "The gradient of each tensor that requires one and that the loss depends on.");
  define(type, "__getitem__", &Gradients::operator[], "It is an error if there is none.",
         "source"_a);
  define(
      type, "find",
      [](const Gradients& self, const Tensor& source) {
        return unless_undefined(self.find(source));
      },
      "None if there is none.", "source"_a);
  define(type, "transformed", &Gradients::transformed, "With `change` applied to each.",
         "change"_a);
  define(type, "__add__", accumulated, "The sums, as of several batches.", nb::is_operator());
  type.def("__contains__",
           [](const Gradients& self, const Tensor& source) { return self.find(source).defined(); })
      .def("__len__", [](const Gradients& self) { return self.entries().size(); })
      .def(
          "items",
          [](const Gradients& self) {
            return map_to_vector(self.entries(), [](const Gradients::Entry& entry) {
              return std::pair(entry.source, entry.gradient);
            });
          },
          "Each source with its gradient.")
      .def("__repr__", [](const Gradients& self) {
        return nb::str("<Gradients of {} tensors>").format(self.entries().size());
      });
}

}  // namespace

void bind_tape(nb::module_& module) {
  bind_gradients(module);
  using Bound = With<Tape>;
  nb::class_<Bound> type(module, "Tape",
                         "Records the ops that this thread runs within its `with` block.");
  type.def(nb::init<>())
      .def(
          "__enter__",
          [](Bound& self) -> Bound& {
            self.enter();
            return self;
          },
          nb::rv_policy::none)
      .def("__exit__", [](Bound& self, const nb::args& /*exception*/) { self.entered().stop(); })
      .def(
          "ops", [](Bound& self) { return self.entered().ops(); },
          "The recorded ops' names, in order.")
      .def(
          "to_graphviz", [](Bound& self) { return self.entered().to_graphviz(); },
          "The recording in Graphviz's DOT language.");
  define(
      type, "gradients",
      [](Bound& self, const Tensor& loss, const Tensor& upstream) {
        return self.entered().gradients(loss, upstream);
      },
      "Runs backward from a loss of one element, or from any result with its upstream gradient.",
      "loss"_a, "upstream"_a = nb::none());
  define(
      type, "replay",
      [](Bound& self, const std::vector<std::pair<Tensor, Tensor>>& inputs,
         const std::vector<Tensor>& outputs, const std::optional<Context>& context) {
        const auto bind = [](const auto& pair) { return Tape::Binding{pair.first, pair.second}; };
        return self.entered().replay(chosen(context), map_to_vector(inputs, bind), outputs);
      },
      "Runs the ops again, with pairs of a recorded tensor and its stand-in.", "inputs"_a,
      "outputs"_a, "context"_a = nb::none());
  bind_block<Tape::Pause>(type, "Pause", "Hides the ops of its `with` block from every tape.");
  bind_block<Tape::Checkpoint>(
      type, "Checkpoint",
      "Backward computes the values of its `with` block again, and keeps none.");

  using Backward = std::function<std::vector<std::optional<Tensor>>(
      const Tensor&, const std::vector<Tensor>&, const Tensor&)>;
  define(
      module, "custom_gradient",
      [](const std::vector<Tensor>& inputs, const ForwardFunction& forward,
         const Backward& backward) {
        return custom_gradient(inputs, forward, [backward](const auto&... arguments) {
          return map_to_vector(backward(arguments...), [](const std::optional<Tensor>& gradient) {
            return gradient.value_or(Tensor());
          });
        });
      },
      "forward(inputs), whose gradients are those of backward(upstream, inputs, output).",
      "inputs"_a, "forward"_a, "backward"_a);
}

}  // namespace ferrule::python
