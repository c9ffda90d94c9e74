#include "binding/define.hpp"

namespace ferrule::python {

void show_fields(nb::handle type, const std::vector<const char*>& names) {
  const auto show = [names](nb::handle self) {
    // A long list is cut short, and its items are not.
    const nb::object limits = nb::module_::import_("reprlib").attr("Repr")();
    for (const char* limit : {"maxother", "maxstring"}) limits.attr(limit) = 200;
    const nb::object shorten = limits.attr("repr");
    nb::list fields;
    for (const char* name : names) {
      const nb::object value = self.attr(name);
      const nb::object text = nb::isinstance<nb::list>(value) ? shorten(value) : nb::repr(value);
      fields.append(nb::str("{}={}").format(name, text));
    }
    return nb::str("{}({})").format(self.type().attr("__name__"),
                                    nb::str(", ").attr("join")(fields));
  };
  nb::cpp_function_def(show, nb::scope(type), nb::name("__repr__"), nb::is_method());
}

}  // namespace ferrule::python
