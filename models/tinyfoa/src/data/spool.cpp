#include "data/spool.hpp"

#include <fmt/core.h>

#include <cstring>

#include "data/batches.hpp"

namespace ferrule::tinyfoa {

Spool::Spool(std::string name, Schema schema, DType dtype, const std::string& scratch_folder)
    : name_(std::move(name)),
      schema_(std::move(schema)),
      dtype_(dtype),
      sample_bytes_(byte_size(schema_.sample_shape, dtype)),
      file_(scratch_folder) {}

void Spool::append(std::span<const std::byte> samples, std::span<const int32_t> labels) {
  // Each label follows its sample, so that one read fetches both.
  std::vector<std::byte> records(labels.size() * record_bytes());
  for (size_t index = 0; index < labels.size(); ++index) {
    std::byte* record = records.data() + index * record_bytes();
    std::ranges::copy(samples.subspan(index * sample_bytes_, sample_bytes_), record);
    std::memcpy(record + sample_bytes_, &labels[index], sizeof(int32_t));
  }
  file_.write(size_ * record_bytes(), records);
  size_ += std::ssize(labels);
}

void Spool::set_classes(std::vector<std::string> names, std::vector<int32_t> meaning) {
  schema_.class_names = std::move(names);
  meaning_ = std::move(meaning);
}

Batch Spool::read(const Context& context, std::span<const int64_t> indices) const {
  // A label lands where the next sample will, and is taken before that arrives.
  std::vector<std::byte> bytes(indices.size() * sample_bytes_ + sizeof(int32_t));
  std::vector<int32_t> labels(indices.size());
  for (size_t position = 0; position < indices.size(); ++position) {
    const int64_t index = indices[position];
    if (index < 0 || index >= size_) {
      throw InputError(fmt::format("{}: it has no sample {}, only {}", name_, index, size_));
    }
    const std::span record = std::span(bytes).subspan(position * sample_bytes_, record_bytes());
    file_.read(index * record_bytes(), record);
    std::memcpy(&labels[position], record.data() + sample_bytes_, sizeof(int32_t));
    if (!meaning_.empty()) labels[position] = meaning_.at(labels[position]);
  }
  const int64_t count = std::ssize(indices);
  return {context.from_data(batch_shape(count, schema_.sample_shape), dtype_,
                            std::span(bytes).first(count * sample_bytes_)),
          context.from_data({count}, labels)};
}

}  // namespace ferrule::tinyfoa
