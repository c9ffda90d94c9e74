#pragma once

#include "binding/interpreter.hpp"

namespace ferrule::python {

/// What the command prints as a note goes to the logger "ferrule", as a warning.
inline void log_note(const std::string& note) {
  const Entered entered;
  const nb::object text =
      nb::bytes(note.data(), note.size()).attr("decode")("utf-8", "backslashreplace");
  nb::module_::import_("logging").attr("getLogger")("ferrule").attr("warning")("%s", text);
}

}  // namespace ferrule::python
