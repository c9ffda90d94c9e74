#include "ferrule/tinyfoa/export.hpp"

#include <filesystem>
#include <fstream>

#include "base/atomic_file.hpp"
#include "command.hpp"
#include "files.hpp"
#include "json_output.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

bool is_exported(const std::string& path) {
  // Version control may have changed its line ends.
  const std::string_view banner =
      tinyfoa::kExportBanner.substr(0, tinyfoa::kExportBanner.size() - 1);
  std::string start(banner.size(), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == banner;
}

constexpr FileKind kExportedFile{"an exported model", is_exported};

class Export : public Command {
 public:
  std::string summary() const override {
    return "Write a TinyFoA model as one C file and its header";
  }

  void declare(Options& options) override {
    options.path("MODEL", model_, "A model that `train --out` saved").required = true;
    options.path("--out", out_, "NAME.c, which defines NAME_predict(); NAME.h goes beside it")
        .required = true;
  }

  ExitStatus run(Invocation& invocation) override {
    const std::filesystem::path out = out_;
    if (out.extension() != ".c") refuse("--out must be NAME.c, not {}", in_quotes(out_));
    const std::string header = std::filesystem::path(out).replace_extension(".h");
    check_replaceable("--out", out_, kExportedFile);
    check_replaceable("--out", header, kExportedFile);
    const auto network = tinyfoa::Network::load(invocation.context(), model_);
    const tinyfoa::CExport code = tinyfoa::export_c(network, out.stem());

    // Neither file replaces an earlier one until both are written.
    AtomicFile source_file(out_);
    AtomicFile header_file(header);
    source_file.write(code.source);
    header_file.write(code.header);
    source_file.commit();
    header_file.commit();

    const size_t flash = code.constant_bytes + code.code_bytes;
    const size_t ram = code.buffer_bytes + code.stack_bytes;
    const size_t sample = network.schema().reading_count() * sizeof(float);
    if (invocation.json()) {
      print_json({{"source", out_},
                  {"header", header},
                  {"function", code.prefix + "_predict"},
                  {"flash_bytes", flash},
                  {"ram_bytes", ram},
                  {"stack_bytes", code.stack_bytes},
                  {"sample_bytes", sample}});
      return ExitStatus::success;
    }
    fmt::print("wrote: {} and {}, with {}_predict()\n", printable(out_), printable(header),
               code.prefix);
    fmt::print("flash: {} bytes ({} of constants and about {} of code), besides libm\n", flash,
               code.constant_bytes, code.code_bytes);
    fmt::print("RAM:   {} bytes ({} static and up to {} of stack), besides a sample of {}\n", ram,
               code.buffer_bytes, code.stack_bytes, sample);
    return ExitStatus::success;
  }

 private:
  std::string model_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<Export>(); }

}  // namespace ferrule::cli
