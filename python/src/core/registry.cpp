#include "binding/parts.hpp"

namespace ferrule::python {

Registry load_registry(const std::string& config, const std::vector<std::string>& chain) {
  const Entered entered;
  const nb::object files = nb::module_::import_("_ferrule_host.backends").attr("drop_ins")();
  return Registry::load(config, chain, nb::cast<std::vector<Path>>(files));
}

void bind_registry(nb::module_& module) {
  record<BackendEntry>(module, "BackendEntry", "A copy of what the registry says of a backend.",
                       key("name", &BackendEntry::name),
                       key("candidates", &BackendEntry::candidates),
                       key("options", &BackendEntry::options), key("origin", &BackendEntry::origin),
                       key("optional", &BackendEntry::optional));
  record<DeviceInfo>(module, "DeviceInfo", "A device that a backend could use.",
                     key("index", &DeviceInfo::index), key("name", &DeviceInfo::name),
                     key("kind", &DeviceInfo::kind), key("total_bytes", &DeviceInfo::total_bytes),
                     key("free_bytes", &DeviceInfo::free_bytes),
                     key("largest_allocation", &DeviceInfo::largest_allocation));
  define(module, "list_devices", list_devices, "The devices that a backend could use.",
         "backend"_a);

  record<Registry>(module, "Registry",
                   "The merged layers of backend configuration. Its lists and dicts are copies, so "
                   "change it through its methods.",
                   key("chain", &Registry::chain), key("routes", &Registry::routes),
                   key("threads", &Registry::threads), key("backends", &Registry::backends))
      .def_static(
          "load",
          [](const std::optional<Path>& config) {
            return load_registry(config ? existing(*config) : "");
          },
          "config"_a = nb::none(), "Reads every layer, with `config` in place of $FERRULE_CONFIG.")
      .def(
          "backend",
          [](const Registry& self, const std::string& name) { return self.backend(name); },
          "name"_a, "The entry of this name.")
      .def(
          "set_chain",
          [](Registry& self, const std::vector<Path>& chain) {
            self.set_chain({chain.begin(), chain.end()});
          },
          "chain"_a, "Each item is a registered name, or a library's path.")
      .def(
          "set_option",
          [](Registry& self, const std::string& backend, const std::string& name,
             const std::string& value) { self.backend(backend).options[name] = value; },
          "backend"_a, "name"_a, "value"_a, "Sets an option that is handed to the plugin.")
      .def(
          "set_route",
          [](Registry& self, const std::string& op, const std::string& backend) {
            self.routes[op] = self.backend(backend).name;
          },
          "op"_a, "backend"_a, "Has a backend tried for this op before the chain.")
      .def("alone", &Registry::alone, "backend"_a,
           "A copy whose chain is this one backend, with no routes.");
}

}  // namespace ferrule::python
