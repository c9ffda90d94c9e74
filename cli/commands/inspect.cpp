#include <fmt/core.h>

#include <filesystem>
#include <memory>

#include "command.hpp"
#include "ferrule/gguf.hpp"
#include "ferrule/registry.hpp"
#include "json.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

struct Totals {
  uint64_t elements = 0;
  uint64_t bytes = 0;
};

Totals totals_of(const TensorFile& file) {
  Totals totals;
  for (const TensorFile::Entry& entry : file.entries()) {
    totals.elements += entry.shape.element_count();
    totals.bytes += entry.stored_bytes;
  }
  return totals;
}

void print_table(const TensorFile& file) {
  using Row = std::array<std::string, 4>;
  std::vector<Row> rows{{"name", "dtype", "shape", "bytes"}};
  for (const TensorFile::Entry& entry : file.entries()) {
    rows.push_back({printable(entry.name),
                    printable(entry.stored_dtype) + (entry.dtype ? "" : " (unsupported)"),
                    to_string(entry.shape), std::to_string(entry.stored_bytes)});
  }
  // One very long name should not widen every row.
  constexpr size_t kMaxWidth = 80;
  std::array<size_t, 4> widths{};
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::clamp(row[column].size(), widths[column], kMaxWidth);
    }
  }
  for (const auto& [name, dtype, shape, bytes] : rows) {
    fmt::print("{:<{}}  {:<{}}  {:<{}}  {:>{}}\n", name, widths[0], dtype, widths[1], shape,
               widths[2], bytes, widths[3]);
  }
}

void print_text(const TensorFile& file) {
  print_table(file);
  const Totals totals = totals_of(file);
  fmt::print("\n{}, {}, {}\n", counted(file.entries().size(), "tensor"),
             counted(totals.elements, "element"), counted(totals.bytes, "byte"));
  if (!file.metadata().empty()) fmt::print("\nmetadata\n");
  for (const auto& [key, value] : file.metadata()) {
    fmt::print("  {}: {}\n", printable(key), printable(value));
  }
}

void print_json(const TensorFile& file) {
  std::vector<Json> tensors;
  tensors.reserve(file.entries().size());
  for (const TensorFile::Entry& entry : file.entries()) {
    tensors.push_back(
        Json::object({{"name", entry.name},
                      {"dtype", entry.stored_dtype},
                      {"read_as", entry.dtype ? Json(to_string(*entry.dtype)) : Json()},
                      {"shape", std::vector<int64_t>(entry.shape.begin(), entry.shape.end())},
                      {"bytes", entry.stored_bytes}}));
  }
  const Totals totals = totals_of(file);
  const Json::Members metadata(file.metadata().begin(), file.metadata().end());
  Json::object({{"path", file.path()},
                {"tensors", tensors},
                {"metadata", Json::object(metadata)},
                {"totals", Json::object({{"tensors", tensors.size()},
                                         {"elements", totals.elements},
                                         {"bytes", totals.bytes}})}})
      .print();
}

/// All shards as one file. Where their metadata differs, the later key names its shard.
TensorFile open_folder(const Context& context, const std::string& folder) {
  std::vector<TensorFile::Entry> entries;
  Metadata metadata;
  for (const TensorFile& shard : open_weight_folder(context, folder)) {
    entries.insert(entries.end(), shard.entries().begin(), shard.entries().end());
    for (const auto& [key, value] : shard.metadata()) {
      if (metadata.emplace(key, value).first->second == value) continue;
      metadata.emplace(fmt::format("{} ({})", key, shard.path()), value);
    }
  }
  return {folder, std::move(entries), std::move(metadata)};
}

class Inspect : public Command {
 public:
  std::string summary() const override { return "List a file's tensors and metadata"; }
  Flags unused_flags() const override { return {"--strict", "--threads", "--verify", "--profile"}; }

  void declare(Options& options) override {
    options.path("FILE", path_, "A safetensors, GGUF or .npy file, or a Hugging Face folder")
        .required = true;
  }

  ExitStatus run(Invocation& invocation) override {
    // No op runs, so the backends are not worth stating.
    const Context context = invocation.open(invocation.registry());
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(path_, ignored);
    const TensorFile file = (is_folder ? open_folder : open_tensor_file)(context, path_);
    (invocation.json() ? print_json : print_text)(file);
    return ExitStatus::success;
  }

 private:
  std::string path_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace ferrule::cli
