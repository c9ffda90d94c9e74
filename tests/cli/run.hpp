#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <string>
#include <vector>

namespace ferrule::test {

struct Outcome {
  /// The exit status, or 128 plus the signal that ended the program.
  int status = 0;
  std::string out;
  std::string err;
  /// The most resident memory.
  size_t peak_bytes = 0;
};

/// For setrlimit.
struct Limit {
  int resource = 0;
  size_t bytes = 0;
};

/// The precondition of a test that needs a terminal: a chroot without /dev/pts can open none.
boost::test_tools::assertion_result can_open_terminal(boost::unit_test::test_unit_id);

/// Runs the built `ferrule` program. With `terminal`, its standard error is a terminal.
Outcome run_ferrule(const std::vector<std::string>& arguments, bool terminal = false);
Outcome run_ferrule_within(Limit limit, const std::vector<std::string>& arguments);
/// Returns its status, with standard output and error in these files. An empty name closes one.
int run_ferrule_into(const std::string& out, const std::string& err,
                     const std::vector<std::string>& arguments);
/// Runs it, and sends the signal once `ready` accepts what the program has printed.
Outcome interrupt_ferrule(const std::vector<std::string>& arguments, int signal,
                          const std::function<bool(const std::string&)>& ready);
/// Runs it with `input`, which must fit a pipe's buffer, on its standard input.
Outcome pipe_to_ferrule(const std::vector<std::string>& arguments, const std::string& input);
/// Runs it with a terminal as its standard output, and returns what that showed.
std::string ferrule_on_screen(const std::vector<std::string>& arguments);

/// Checks that `text` contains `part`.
void check_contains(const std::string& text, const std::string& part);
/// Checks for status 2, no results, and a message that contains `cause`.
void check_refused(const std::vector<std::string>& arguments, const std::string& cause);

}  // namespace ferrule::test
