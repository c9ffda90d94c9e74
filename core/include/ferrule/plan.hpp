#pragma once

#include <functional>
#include <iosfwd>
#include <type_traits>
#include <vector>

#include "ferrule/context.hpp"
#include "ferrule/nn.hpp"

#pragma GCC visibility push(default)
namespace ferrule {

/// What some work would give and cost.
struct Plan {
  struct Output {
    Shape shape;
    DType dtype = DType::f32;
  };

  std::vector<Output> outputs;
  /// Elements, with a tied parameter counted once, and without buffers.
  int64_t parameters = 0;
  /// Parameters and buffers, in the dtypes that they have.
  size_t weight_bytes = 0;
  /// Of one run. A multiply-add is two operations.
  double flops = 0;
  /// The most that all of the planner's tensors hold at once: weights, inputs, activations,
  /// gradients and optimizer state. Kernels' workspaces and mapped weights are not counted.
  size_t peak_bytes = 0;
};

std::ostream& operator<<(std::ostream& stream, const Plan& plan);

/// Runs work on the void backend, whose tensors have shapes and no bytes. It reads no registry
/// file, so no chain or route can make it compute.
class Planner {
 public:
  /// Any callable without arguments that returns a tensor, a vector of them or nothing. It cannot
  /// read values, as item() does.
  class Work {
   public:
    template <std::invocable Callable>
    Work(Callable callable)
        : run_([callable = std::move(callable)]() mutable -> std::vector<Tensor> {
            if constexpr (std::is_void_v<std::invoke_result_t<Callable>>) {
              callable();
              return {};
            } else {
              return {callable()};
            }
          }) {}

   private:
    friend class Planner;
    std::function<std::vector<Tensor>()> run_;
  };

  Planner();

  /// Build the network and its inputs in this context.
  const Context& context() const { return context_; }

  /// One forward pass. The input's shape includes the batch.
  Plan forward(const nn::Layer& network, const Shape& input, DType dtype = DType::f32) const;
  /// Calls `work` twice, since state that the first call makes, such as an optimizer's moments,
  /// adds to the peak of every later one. The network gives the parameter figures.
  Plan run(const nn::Layer& network, const Work& work) const;
  Plan run(const std::vector<Parameter>& parameters, const Work& work) const;
  Plan run(const Work& work) const { return run(std::vector<Parameter>{}, work); }

 private:
  Context context_;
};

}  // namespace ferrule
#pragma GCC visibility pop
