// The only file that includes CLI11, which is slow to compile.
#include "parser.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "ferrule/error.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

CLI::Option* add_option(CLI::App& app, const Option& option) {
  const std::string help = option.default_text.empty()
                               ? option.help
                               : option.help + " (default: " + option.default_text + ")";
  if (option.value_name.empty()) {
    return app.add_flag_callback(option.name, [&option] { option.store(""); }, help);
  }
  const CLI::callback_t store_each = [&option](const CLI::results_t& values) {
    for (const std::string& value : values) option.store(value);
    return true;
  };
  CLI::Option* added = app.add_option(option.name, store_each, help);
  if (option.takes_many) added->expected(1, -1)->allow_extra_args();
  return added->type_name(option.value_name)->required(option.required);
}

// CLI11 would only call a misspelt command an unexpected argument.
void check_command(const Program& program, std::span<const char* const> arguments) {
  std::vector<std::string> names;
  names.reserve(program.commands.size());
  for (const Syntax& command : program.commands) names.push_back(command.name);
  const std::string first = arguments.size() > 1 ? arguments[1] : "";
  if (first == "-h" || first == "--help" || first == "--version") return;
  if (std::ranges::count(names, first) != 0) return;

  std::string problem = "unknown command '" + first + "'";
  if (first.empty()) problem = "no command was given";
  if (first.starts_with('-')) problem = "a command must come before " + first;
  throw InputError(problem + "; the commands are " + join(names, ", ") + " (see " + program.name +
                   " --help)");
}

}  // namespace

std::optional<size_t> parse(const Program& program, std::span<const char* const> arguments) {
  check_command(program, arguments);
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", program.name + " " + program.version);
  app.require_subcommand(1);
  for (const Syntax& command : program.commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    for (const Option& option : command.options) add_option(parser, option);
    for (const Option& option : program.common_options) {
      add_option(parser, option)->group("Common options");
    }
  }

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + " (see " + program.name + " " + arguments[1] +
                     " --help)");
  }
  const std::string chosen = app.get_subcommands().front()->get_name();
  return std::ranges::find(program.commands, chosen, &Syntax::name) - program.commands.begin();
}

}  // namespace ferrule::cli
