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
  if (option.repeats) added->take_all();
  return added->type_name(option.value_name)->required(option.required);
}

bool is_help(std::string_view word) { return word == "-h" || word == "--help"; }

// CLI11 would only call a misspelt command an unexpected argument.
void check_command(const Program& program, std::span<const char* const> arguments) {
  const std::vector<std::string> names = map_to_vector(program.commands, &Syntax::name);
  const std::string first = arguments.size() > 1 ? arguments[1] : "";
  if (is_help(first) || first == "--version") return;
  if (std::ranges::count(names, first) != 0) return;

  std::string problem = "unknown command " + in_quotes(first);
  if (first.empty()) problem = "no command was given";
  if (first.starts_with('-')) problem = "a command must come before " + first;
  refuse("{}; the commands are {} (see {} --help)", problem, join(names, ", "), program.name);
}

/// The arguments, last first, as CLI11 wants them. It would give "--system=" the
/// next word as its value, so the empty one becomes a word of its own.
std::vector<std::string> words_for(const CLI::App& app, std::span<const char* const> arguments) {
  const auto takes_value = [&app](const std::string& word) {
    const CLI::Option* option = word.starts_with("--") ? app.get_option_no_throw(word) : nullptr;
    return option != nullptr && option->get_items_expected_min() > 0;
  };
  std::vector<std::string> words;
  bool is_value = false;
  bool options_ended = false;
  for (const std::string word : arguments) {
    const bool may_be_option = !is_value && !options_ended;
    const std::string name = word.substr(0, word.size() - 1);
    if (may_be_option && word.ends_with('=') && takes_value(name)) {
      words.insert(words.end(), {name, ""});
    } else {
      words.push_back(word);
    }
    is_value = may_be_option && takes_value(word);
    options_ended = options_ended || (may_be_option && word == "--");
  }
  std::ranges::reverse(words);
  return words;
}

/// False if the help or the version was printed instead.
bool read_arguments(CLI::App& app, std::span<const char* const> arguments) {
  try {
    app.parse(words_for(app, arguments));
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    refuse("{} (see {} --help)", error.what(), app.get_name());
  }
}

}  // namespace

std::optional<size_t> parse(const Program& program, std::span<const char* const> arguments) {
  check_command(program, arguments);
  const bool help_first = is_help(arguments[1]);
  const char* name = arguments[help_first && arguments.size() > 2 ? 2 : 1];
  const auto command = std::ranges::find(program.commands, name, &Syntax::name);
  if (command == program.commands.end()) {
    CLI::App app(program.summary, program.name);
    app.set_version_flag("--version", program.name + " " + program.version);
    app.require_subcommand(1);
    for (const Syntax& listed : program.commands) app.add_subcommand(listed.name, listed.summary);
    read_arguments(app, arguments.subspan(1, 1));
    return std::nullopt;
  }

  // It stands alone, since CLI11 takes "++" to end a subcommand.
  CLI::App app(command->summary, program.name + " " + command->name);
  for (const Option& option : command->options) add_option(app, option);
  for (const Option& option : program.common_options) {
    add_option(app, option)->group("Common options");
  }
  if (!read_arguments(app, help_first ? arguments.subspan(1, 1) : arguments.subspan(2)))
    return std::nullopt;
  return command - program.commands.begin();
}

}  // namespace ferrule::cli
