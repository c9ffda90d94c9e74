
#include <filesystem>

#include "command.hpp"
#include "ferrule/gguf.hpp"
#include "json_output.hpp"
#include "onnx/description.hpp"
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
  std::vector<std::vector<std::string>> rows{{"name", "dtype", "shape", "bytes"}};
  for (const TensorFile::Entry& entry : file.entries()) {
    rows.push_back({printable(entry.name),
                    printable(entry.stored_dtype) + (entry.dtype ? "" : " (unsupported)"),
                    to_string(entry.shape), std::to_string(entry.stored_bytes)});
  }
  // One very long name should not widen every row.
  constexpr size_t kMaxWidth = 80;
  fmt::print("{}\n", join(align_columns(rows, 3, kMaxWidth), "\n"));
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

Json as_json(const TensorFile& file) {
  const auto tensors = map_to_vector(file.entries(), [](const TensorFile::Entry& entry) -> Json {
    return {{"name", entry.name},
            {"dtype", entry.stored_dtype},
            {"read_as", entry.dtype ? Json(to_string(*entry.dtype)) : Json()},
            {"shape", std::vector<int64_t>(entry.shape.begin(), entry.shape.end())},
            {"bytes", entry.stored_bytes}};
  });
  const Totals totals = totals_of(file);
  return {{"path", file.path()},
          {"tensors", tensors},
          {"metadata", file.metadata()},
          {"totals", Json::object({{"tensors", tensors.size()},
                                   {"elements", totals.elements},
                                   {"bytes", totals.bytes}})}};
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
    options.model("FILE", path_, "A safetensors, GGUF, ONNX or .npy file, or a Hugging Face folder")
        .required = true;
  }

  ExitStatus run(Invocation& invocation) override {
    // No op runs, so the backends are not worth stating.
    const Context context = invocation.open(invocation.registry());
    if (onnx::is_onnx_file(path_)) return inspect_onnx(invocation, onnx::describe(context, path_));
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(path_, ignored);
    const TensorFile file = (is_folder ? open_folder : open_tensor_file)(context, path_);
    invocation.json() ? print_json(as_json(file)) : print_text(file);
    return ExitStatus::success;
  }

 private:
  ExitStatus inspect_onnx(const Invocation& invocation, const onnx::Description& model) const {
    const TensorFile file(path_, model.initializers, model.metadata);
    if (invocation.json()) {
      Json json = as_json(file);
      json.update(graph_json(model));
      print_json(json);
    } else {
      print_text(file);
      print_graph(model);
    }
    return ExitStatus::success;
  }

  std::string path_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace ferrule::cli
