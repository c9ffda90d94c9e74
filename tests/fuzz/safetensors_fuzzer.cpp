// A safetensors file, and the index of a folder of them.
#include "ferrule/gguf.hpp"
#include "fuzz/tensor_files.hpp"

namespace ferrule::fuzz {
namespace {

constexpr std::string_view kIndexStart = R"({"weight_map")";

std::string one_tensor(const std::string& metadata, const std::string& dtype,
                       const std::string& shape, size_t bytes) {
  return R"({"__metadata__":{)" + metadata + R"(},"w":{"dtype":")" + dtype + R"(","shape":[)" +
         shape + R"(],"data_offsets":[0,)" + std::to_string(bytes) + "]}}" +
         std::string(1 + bytes, '\0');
}

void open_folder(std::string_view index) {
  static const std::string shard = with_length(one_tensor("", "F32", "2", 8));
  static const std::array shards{scratch_file("folder/a", shard), scratch_file("folder/b", shard)};
  scratch_file("folder/model.safetensors.index.json", index);
  for (const TensorFile& file : open_weight_folder(reference(), scratch_folder() / "folder")) {
    require(std::ranges::count(shards, file.path()) == 1, "a shard is in the folder");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string two_tensors = R"({"b":{"dtype":"BOOL","shape":[],"data_offsets":[0,1]},)"
                                  R"("h":{"dtype":"F16","shape":[2,1],"data_offsets":[1,5]}})" +
                                  std::string(6, '\0');
  return {two_tensors,
          with_length(two_tensors),
          one_tensor("", "F64", "2", 16),
          one_tensor("", "I64", "1,2", 16),
          one_tensor("", "F6_E2M3", "4", 3),
          one_tensor("", "BF16", "0,4294967296", 0),
          one_tensor(R"("w.dtype":"q4_0")", "U8", "2,18", 36),
          one_tensor(R"("w.dtype":"q2_k")", "U8", "0,84", 0),
          one_tensor(R"("w.dtype":"bits","w.row_length":"70")", "U8", "2,16", 32),
          std::string(kIndexStart) + R"(:{"w":"a"},"metadata":{"total_size":8}})"};
}

void test_input(std::string_view bytes) {
  if (bytes.starts_with(kIndexStart)) return open_folder(bytes);
  const std::string file = with_length(bytes);
  read_all(read_safetensors(reference(), scratch_file("input.safetensors", file)), file.size());
}

}  // namespace ferrule::fuzz
