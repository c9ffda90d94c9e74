#include <cstring>

#include "binding/parts.hpp"
#include "ferrule/conformance.hpp"

namespace ferrule::python {
namespace {

/// A class that is added later is tried first.
template <class Exception>
nb::object add_error(nb::module_& module, const char* name, const nb::tuple& bases,
                     const char* doc) {
  const std::string path = std::string("ferrule._core.") + name;
  nb::object type = nb::steal(PyErr_NewExceptionWithDoc(path.c_str(), doc, bases.ptr(), nullptr));
  module.attr(name) = type;
  const auto translate = [](const std::exception_ptr& thrown, void* raised) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Exception& error) {
      // A message may quote a path that is not UTF-8.
      const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
          error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "backslashreplace"));
      const bool lacks_memory = std::string_view(error.what()).starts_with("out of memory");
      PyErr_SetObject(lacks_memory ? PyExc_MemoryError : static_cast<PyObject*>(raised),
                      message.ptr());
    }
  };
  nb::register_exception_translator(translate, type.inc_ref().ptr());
  return type;
}

}  // namespace

void bind_errors(nb::module_& module) {
  const nb::object error =
      add_error<Error>(module, "Error", nb::make_tuple(nb::handle(PyExc_RuntimeError)),
                       "The base of Ferrule's errors.");
  const nb::object input = add_error<InputError>(
      module, "InputError", nb::make_tuple(error, nb::handle(PyExc_ValueError)),
      "A bad argument, shape, file or configuration.");
  add_error<UnsupportedError>(
      module, "UnsupportedError", nb::make_tuple(error, nb::handle(PyExc_NotImplementedError)),
      "No backend of the chain can run a call, or strict mode forbids the fallback.");
  add_error<UnavailableError>(module, "UnavailableError", nb::make_tuple(input),
                              "This machine lacks a backend's device, driver or library.");
  add_error<conformance::Divergence>(module, "Divergence", nb::make_tuple(error),
                                     "A verified call differs from the reference backend's.");

  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*unused*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::filesystem::filesystem_error& failure) {
      errno = failure.code().value();
      PyErr_SetFromErrnoWithFilename(PyExc_OSError, failure.path1().c_str());
    }
  });
}

}  // namespace ferrule::python
