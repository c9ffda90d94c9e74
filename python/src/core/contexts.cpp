#include "base/ranges.hpp"
#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

thread_local std::vector<Context> entered_contexts;

/// The GIL guards it. It is never destroyed, since daemon threads may use it at exit.
std::optional<Context>& process_context() {
  static auto* const context = new std::optional<Context>;
  return *context;
}

Context open_context(const std::vector<Path>& chain, const std::optional<Path>& config, int threads,
                     bool strict, bool profile, const std::optional<Registry>& given) {
  ContextOptions options{.chain = {chain.begin(), chain.end()},
                         .config = config ? existing(*config) : "",
                         .threads = threads,
                         .strict = strict,
                         .profile = profile};
  if (given) return Context::from_registry(*given, options);
  const Registry registry =
      load_registry(std::exchange(options.config, {}), std::exchange(options.chain, {}));
  return Context::from_registry(registry, options);
}

void bind_statistics(nb::module_& module) {
  record<BackendInfo>(
      module, "BackendInfo", "A loaded backend.", key("name", &BackendInfo::name),
      key("library", &BackendInfo::library), key("plugin_name", &BackendInfo::plugin_name),
      key("version", &BackendInfo::version), key("abi_version", &BackendInfo::abi_version),
      key("target", &BackendInfo::target), key("ops", &BackendInfo::ops));
  record<MemoryStatistics>(
      module, "MemoryStatistics", "What a context allocated, without borrowed or mapped memory.",
      key("live_bytes", &MemoryStatistics::live_bytes),
      key("peak_bytes", &MemoryStatistics::peak_bytes),
      key("allocations", &MemoryStatistics::allocations),
      key("materialized_placeholders", &MemoryStatistics::materialized_placeholders));
  record<OpStatistics>(module, "OpStatistics",
                       "The calls of one op on one backend. Seconds and flops need `profile`.",
                       key("op", &OpStatistics::op), key("backend", &OpStatistics::backend),
                       key("calls", &OpStatistics::calls),
                       key("fallbacks", &OpStatistics::fallbacks),
                       key("seconds", &OpStatistics::seconds), key("flops", &OpStatistics::flops));
}

}  // namespace

Context default_context() {
  if (!entered_contexts.empty()) return entered_contexts.back();
  const Entered entered;
  if (!process_context()) {
    const Context opened = Context::from_registry(load_registry(""));
    // Reading the registry lets other threads run, and one may have come first.
    if (!process_context()) process_context() = opened;
  }
  return process_context().value();
}

void bind_contexts(nb::module_& module) {
  bind_statistics(module);
  nb::class_<Context> type(module, "Context",
                           "A chain of loaded backends, with their threads and memory. Within "
                           "`with context:` it is this thread's default.");
  type.def(
          "__init__",
          [](Context* self, const std::vector<Path>& chain, const std::optional<Path>& config,
             int threads, bool strict, bool profile, const std::optional<Registry>& registry) {
            new (self) Context(open_context(chain, config, threads, strict, profile, registry));
          },
          "chain"_a = nb::tuple(), nb::kw_only(), "config"_a = nb::none(), "threads"_a = 0,
          "strict"_a = false, "profile"_a = false, "registry"_a = nb::none(),
          "`chain` has registered names or library paths, in place of the registry's. `strict` "
          "makes each fallback an error, and `profile` times every call.")
      .def_prop_ro("backends", &Context::backends, "The chain, and then any that only routes name.")
      .def_prop_ro("threads", &Context::threads)
      .def_prop_ro("holds_values", &Context::holds_values, "False on the void backend.")
      .def(
          "__eq__", [](const Context& self, const Context& other) { return self == other; },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", &Context::threads)
      .def("__deepcopy__", [](const Context& self, nb::handle /*memo*/) { return self; })
      .def("__enter__", [](const Context& self) { return entered_contexts.emplace_back(self); })
      .def("__exit__",
           [](const Context& self, const nb::args& /*exception*/) {
             if (entered_contexts.empty() || entered_contexts.back() != self) {
               throw Error("this context is not the one that this thread entered last");
             }
             entered_contexts.pop_back();
           })
      .def("__repr__", [](const Context& self) {
        return nb::str("Context({}, threads={})")
            .format(map_to_vector(self.backends(), &BackendInfo::name), self.threads());
      });
  define(type, "set_seed", &Context::set_seed, "Restarts what layers and `random` draw from.",
         "seed"_a);
  define(type, "next_seed", &Context::next_seed, "Draws a seed.");
  define(type, "op_statistics", &Context::op_statistics, "An entry for each op and backend.");
  define(type, "memory_statistics", &Context::memory_statistics, "The bytes of its tensors.");
  define(type, "reset_peak_bytes", &Context::reset_peak_bytes, "Starts a new peak.");
  define(type, "empty_buffer_cache", &Context::empty_buffer_cache,
         "Returns the freed buffers that are kept for reuse.");

  module.def("default_context", default_context,
             "That of the innermost `with`, or else the one that the registry describes.");
  module.def(
      "set_default_context", [](const Context& context) { process_context() = context; },
      "context"_a, "Replaces the default of every thread, outside any `with`.");
}

}  // namespace ferrule::python
