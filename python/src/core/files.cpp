#include "base/ranges.hpp"
#include "binding/parts.hpp"

namespace ferrule::python {
namespace {

using Weights = std::variant<nn::Layer, std::vector<NamedParameter>>;
using Texts = std::map<std::string, std::string>;

std::vector<NamedParameter> parameters_of(const Weights& weights) {
  const auto* network = std::get_if<nn::Layer>(&weights);
  return network != nullptr ? network->named_parameters() : std::get<1>(weights);
}

std::vector<std::string> names_in(const TensorFile& file) {
  return map_to_vector(file.entries(), &TensorFile::Entry::name);
}

void bind_tensor_files(nb::module_& module) {
  nb::class_<TensorFile> type(module, "TensorFile",
                              "The tensors of a file by name, each mapped as it is asked for.");
  type.def_prop_ro("metadata",
                   [](const TensorFile& self) {
                     return Texts(self.metadata().begin(), self.metadata().end());
                   })
      .def("keys", names_in, "The names, in the file's order.")
      .def(
          "__iter__",
          [](const TensorFile& self) {
            return nb::borrow<nb::typed<nb::iterator, nb::str>>(nb::iter(nb::cast(names_in(self))));
          })
      .def("__len__", [](const TensorFile& self) { return self.entries().size(); })
      .def("__contains__", &TensorFile::contains)
      .def("__repr__", [](const TensorFile& self) {
        return nb::str("<TensorFile {}, of {} tensors>")
            .format(Path(self.path()), self.entries().size());
      });
  define(
      type, "__getitem__",
      [](const TensorFile& self, const std::string& name) {
        if (!self.contains(name)) throw nb::key_error(name.c_str());
        return self.stored_tensor(name);
      },
      "A view of the mapped file. Its first write makes a private copy.", "name"_a);

  define(
      type, "items",
      [](const TensorFile& self) {
        return map_to_vector(self.entries(), [&](const TensorFile::Entry& entry) {
          return std::pair(entry.name, self.stored_tensor(entry.name));
        });
      },
      "Each name with its tensor.");

  const auto context = "context"_a = nb::none();
  define(
      module, "open_tensor_file",
      [](const Path& path, const std::optional<Context>& in) {
        return open_tensor_file(chosen(in), existing(path));
      },
      "Reads the header of a safetensors, GGUF or .npy file.", "path"_a, context);
  define(
      module, "write_safetensors",
      [](const Path& path, const std::vector<NamedTensor>& tensors, const Texts& metadata) {
        write_safetensors(path, tensors, {metadata.begin(), metadata.end()});
      },
      "Replaces the file atomically.", "path"_a, "tensors"_a, "metadata"_a = Texts());
  define(module, "check_mapped_files", check_mapped_files,
         "Raises an InputError that names a mapped file which has been rewritten in place.");
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_tensor_files(module);
  record<LoadReport>(module, "LoadReport", "What load_weights left alone.",
                     key("missing", &LoadReport::missing), key("unused", &LoadReport::unused),
                     key("mismatched", &LoadReport::mismatched));
  struct Loading : LoadOptions {
    std::vector<std::pair<std::string, std::string>> rules;
  };
  define_with(
      module, "load_weights",
      +[](const Weights& weights, const Path& path, Loading options) {
        for (const auto& [from, to] : options.rules) options.renames.push_back({from, to});
        return load_weights(parameters_of(weights), existing(path), options);
      },
      "Gives each parameter the tensor of its name, still mapped. `renames` has pairs of "
      "patterns, from the file's names to the parameters'.",
      std::tuple("network"_a, "path"_a), key("renames", &Loading::rules),
      key("ignore", &LoadOptions::ignore), key("strict", &LoadOptions::strict),
      key("keep_stored_dtypes", &LoadOptions::keep_stored_dtypes));
  define(
      module, "save_weights",
      [](const Weights& weights, const Path& path, const Texts& metadata) {
        save_weights(parameters_of(weights), path, {metadata.begin(), metadata.end()});
      },
      "Writes parameters and buffers as safetensors, atomically.", "network"_a, "path"_a,
      "metadata"_a = Texts());
}

}  // namespace ferrule::python
