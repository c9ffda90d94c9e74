#include "json_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "ferrule/error.hpp"

namespace ferrule::cli {

static int results_descriptor = STDOUT_FILENO;

void reserve_output_for_json() {
  results_descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void print_json(const Json& value) {
  // The library puts a space after a colon only if it also breaks lines.
  std::string line;
  for (const char letter : value.dump(0, ' ', true, Json::error_handler_t::replace)) {
    if (letter != '\n' || line.ends_with(',')) line += letter == '\n' ? ' ' : letter;
  }
  if (dprintf(results_descriptor, "%s\n", line.c_str()) < 0) {
    throw Error("cannot write the results to standard output");
  }
}

}  // namespace ferrule::cli
