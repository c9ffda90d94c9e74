#include <csignal>
#include <cstdio>

#include "command.hpp"
#include "cut_files.hpp"
#include "ferrule/conformance.hpp"
#include "json_output.hpp"
#include "memory.hpp"
#include "parser.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

// clang-format off
#define FERRULE_COMMANDS(X) \
  X(backends)               \
  X(bench)                  \
  X(conformance)            \
  X(eval)                   \
  X(export)                 \
  X(finetune)               \
  X(generate)               \
  X(inspect)                \
  X(perplexity)             \
  X(plan)                   \
  X(predict)                \
  X(run)                    \
  X(speak)                  \
  X(tokenize)               \
  X(train)                  \
  X(transcribe)
// clang-format on

namespace ferrule::cli {

#define FERRULE_DECLARE_(name) std::unique_ptr<Command> name##_command();
FERRULE_COMMANDS(FERRULE_DECLARE_)

namespace {

constexpr const char* kCannotPrint = "cannot write the results to standard output";

ExitStatus run(std::span<const char* const> arguments) {
  Program program{
      .name = "ferrule",
      .summary = "Tensors and neural networks for small devices, with backends as plugins",
      .version = FERRULE_VERSION};
  std::vector<std::unique_ptr<Command>> commands;
  const auto add = [&](const char* name, std::unique_ptr<Command> command) {
    Options options;
    command->declare(options);
    program.commands.push_back({name, command->summary(), options.all()});
    commands.push_back(std::move(command));
  };
#define FERRULE_ADD_(name) add(#name, name##_command());
  FERRULE_COMMANDS(FERRULE_ADD_)

  Invocation invocation;
  Options common;
  invocation.declare(common);
  program.common_options = common.all();

  const std::optional<size_t> chosen = parse(program, arguments);
  if (!chosen) return ExitStatus::success;
  release_start_up_code();
  if (invocation.json()) reserve_output_for_json();
  invocation.note_unused(commands[*chosen]->unused_flags(), program.commands[*chosen].name);
  const ExitStatus status = commands[*chosen]->run(invocation);
  invocation.report();
  return status;
}

/// The library puts each of several problems on an indented line.
std::string on_one_line(std::string message) {
  constexpr std::string_view kNextProblem = "\n  ";
  for (size_t at = 0; (at = message.find(kNextProblem, at)) != std::string::npos;) {
    message.replace(at, kNextProblem.size(), "; ");
  }
  return printable(message);
}

ExitStatus fail(ExitStatus status, std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "ferrule: %s\n", on_one_line(std::string(message)).c_str());
  return status;
}

// The command that repeats the call has a line of its own, to be copied.
ExitStatus fail(const conformance::Divergence& divergence) {
  const std::string_view message = divergence.what();
  const size_t line_end = std::min(message.rfind('\n'), message.size());
  fail(ExitStatus::failure, message.substr(0, line_end));
  std::fprintf(stderr, "%s\n",
               printable(message.substr(std::min(line_end + 1, message.size()))).c_str());
  return ExitStatus::failure;
}

ExitStatus run_and_catch(std::span<const char* const> arguments) {
  try {
    const ExitStatus status = run(arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      return fail(ExitStatus::failure, kCannotPrint);
    }
    return status;
  } catch (const InputError& error) {
    return fail(ExitStatus::bad_input, error.what());
  } catch (const conformance::Divergence& divergence) {
    return fail(divergence);
  } catch (const std::bad_alloc&) {
    return fail(ExitStatus::failure, "out of memory");
  } catch (const std::exception& error) {
    return fail(ExitStatus::failure, std::ferror(stdout) != 0 ? kCannotPrint : error.what());
  }
}

}  // namespace
}  // namespace ferrule::cli

int main(int argc, char** argv) {
  ferrule::cli::reserve_standard_streams();
  ferrule::cli::report_cut_files();
  // A limit on the size of files then fails a write, as a full disk does, and does not kill us.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(ferrule::cli::run_and_catch({argv, static_cast<size_t>(argc)}));
}
