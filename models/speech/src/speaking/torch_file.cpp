#include "speaking/torch_file.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/refuse.hpp"
#include "base/text_file.hpp"

namespace ferrule::speech {
namespace {

/// Reads little-endian numbers and texts, and never past the end.
struct ByteReader {
  std::string_view take(uint64_t count) {
    if (count > rest.size()) refuse("it is cut off or damaged");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }
  int64_t number(int bytes) {
    int64_t value = 0;
    for (int index = 0; index < bytes; ++index) {
      value |= int64_t{static_cast<uint8_t>(take(1)[0])} << (8 * index);
    }
    return value;
  }
  ByteReader& skip(uint64_t count) {
    take(count);
    return *this;
  }
  std::string line() {
    std::string text(take(rest.find('\n')));
    skip(1);
    return text;
  }

  std::string_view rest;
};

/// The members of a ZIP archive, by their paths below its top folder.
std::map<std::string_view, std::string_view> zip_members(std::string_view archive) {
  const size_t end = archive.rfind("PK\5\6");
  if (!archive.starts_with("PK\3\4")) refuse("it is not a file of torch.save, from PyTorch 1.6 on");
  ByteReader summary{ByteReader{archive}.skip(end).rest};
  const int64_t count = summary.skip(10).number(2);
  ByteReader directory{ByteReader{archive}.skip(summary.skip(4).number(4)).rest};
  std::map<std::string_view, std::string_view> members;
  for (int64_t index = 0; index < count; ++index) {
    if (directory.take(4) != "PK\1\2") refuse("it is cut off or damaged");
    if (directory.skip(6).number(2) != 0)
      refuse("it is compressed, and torch.save writes no such file");
    const int64_t size = directory.skip(12).number(4);
    const int64_t name_size = directory.number(2);
    const int64_t extra_size = directory.number(2);
    const int64_t comment_size = directory.number(2);
    ByteReader local{ByteReader{archive}.skip(directory.skip(8).number(4)).skip(26).rest};
    const std::string_view name = directory.take(name_size);
    directory.skip(extra_size + comment_size);
    const int64_t local_name_size = local.number(2);
    const int64_t local_extra_size = local.number(2);
    members[name.substr(name.find('/') + 1)] =
        local.skip(local_name_size + local_extra_size).take(size);
  }
  return members;
}

/// What a pickle of protocol 2 mentions, in order.
struct PickleContents {
  std::vector<std::string> names;
  std::vector<std::string_view> texts;
  std::vector<int64_t> numbers;
};

[[noreturn]] void refuse_pickle() {
  refuse("its pickle is more than one tensor of floats, and is never run; save it as safetensors");
}

PickleContents scan_pickle(std::string_view pickle) {
  // Marks, tuples, calls and booleans, which have no argument.
  constexpr std::string_view kStructure = "(t)RQ\x85\x86\x87\x88\x89";
  PickleContents contents;
  ByteReader reader{pickle};
  for (char opcode = 0; (opcode = reader.take(1)[0]) != '.';) {
    if (opcode == 'c') {
      const std::string module = reader.line();
      contents.names.push_back(module + "." + reader.line());
    } else if (opcode == 'X') {
      contents.texts.push_back(reader.take(reader.number(4)));
    } else if (opcode == 'K' || opcode == 'M' || opcode == 'J') {
      contents.numbers.push_back(reader.number(opcode == 'K' ? 1 : opcode == 'M' ? 2 : 4));
    } else if (opcode == '\x80' || opcode == 'q' || opcode == 'h') {
      reader.skip(1);  // The protocol, or a place in the memo.
    } else if (kStructure.find(opcode) == kStructure.npos) {
      refuse_pickle();
    }
  }
  return contents;
}

DType dtype_in(std::vector<std::string> names) {
  std::erase(names, "torch._utils._rebuild_parameter");
  for (const auto& [storage, dtype] :
       {std::pair("torch.FloatStorage", DType::f32), std::pair("torch.HalfStorage", DType::f16),
        std::pair("torch.BFloat16Storage", DType::bf16)}) {
    const std::vector<std::string> expected{"torch._utils._rebuild_tensor_v2", storage,
                                            "collections.OrderedDict"};
    if (names == expected) return dtype;
  }
  refuse_pickle();
}

}  // namespace

Tensor read_torch_tensor(const Context& context, const std::string& path) {
  constexpr size_t kLargestFile = 256'000'000;
  std::ifstream file = open_model_file(path, kLargestFile);
  const std::string archive(std::istreambuf_iterator<char>(file), {});
  return blame(path, [&] {
    auto members = zip_members(archive);
    if (members["byteorder"] == "big") refuse("it is big-endian");
    // The texts are "storage", its key and its device. The numbers are its size, and then the
    // tensor's offset, shape and strides.
    const auto [names, texts, numbers] = scan_pickle(members["data.pkl"]);
    const DType dtype = dtype_in(names);
    if (texts.size() != 3 || numbers.size() < 2 || numbers.size() % 2 != 0) refuse_pickle();
    const auto shape = Shape(std::span(numbers).subspan(2, numbers.size() / 2 - 1));
    const uint64_t bytes = byte_size(shape, dtype);
    for (int64_t dim = shape.rank() - 1, stride = 1; dim >= 0 && bytes != 0;
         stride *= shape[dim--]) {
      if (shape[dim] == 1 || numbers[2 + shape.rank() + dim] == stride) continue;
      refuse("its tensor is not contiguous");
    }
    const auto storage = members.find("data/" + std::string(texts[1]));
    if (storage == members.end() || bytes == 0) refuse("it holds no values");
    const std::string_view values =
        ByteReader{storage->second}.skip(numbers[1] * block_bytes(dtype)).take(bytes);
    return context.mapped(shape, dtype, path, values.data() - archive.data());
  });
}

}  // namespace ferrule::speech
