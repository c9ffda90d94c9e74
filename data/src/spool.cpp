#include <cstring>

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "batches.hpp"
#include "ferrule/data.hpp"
#include "ferrule/interruptible.hpp"

namespace ferrule::data {

struct Spool::File : ScratchFile {
  using ScratchFile::ScratchFile;
};

Spool::Spool(std::string name, Schema schema, DType dtype, const std::string& scratch_folder)
    : name_(std::move(name)),
      schema_(std::move(schema)),
      dtype_(dtype),
      sample_bytes_(byte_size(schema_.sample_shape, dtype)),
      file_(std::make_unique<File>(scratch_folder)) {}

Spool::~Spool() = default;

void Spool::append(std::span<const std::byte> samples, std::span<const int32_t> labels) {
  if (samples.size() != labels.size() * sample_bytes_) {
    refuse("{}: {} labels need {} bytes of samples, but there are {}", name_, labels.size(),
           labels.size() * sample_bytes_, samples.size());
  }
  Interruptible::poll();
  // Each label follows its sample, so that one read fetches both.
  std::vector<std::byte> records(labels.size() * record_bytes());
  for (size_t index = 0; index < labels.size(); ++index) {
    std::byte* record = records.data() + index * record_bytes();
    std::copy_n(samples.data() + index * sample_bytes_, sample_bytes_, record);
    std::memcpy(record + sample_bytes_, &labels[index], sizeof(int32_t));
  }
  file_->write(size_ * record_bytes(), records);
  size_ += std::ssize(labels);
}

Batch Spool::read(const Context& context, std::span<const int64_t> indices) const {
  std::vector<std::byte> bytes(indices.size() * record_bytes());
  for_each_run(*this, indices, [&](size_t position, size_t count) {
    file_->read(indices[position] * record_bytes(),
                std::span(bytes).subspan(position * record_bytes(), count * record_bytes()));
  });
  // The labels are taken out, and the samples close up.
  std::vector<int32_t> labels(indices.size());
  for (size_t position = 0; position < indices.size(); ++position) {
    const std::byte* record = bytes.data() + position * record_bytes();
    std::memcpy(&labels[position], record + sample_bytes_, sizeof(int32_t));
    std::memmove(bytes.data() + position * sample_bytes_, record, sample_bytes_);
  }
  const int64_t count = std::ssize(indices);
  return {context.from_data(schema_.batch_shape(count), dtype_,
                            std::span(bytes).first(count * sample_bytes_)),
          context.from_data({count}, labels)};
}

}  // namespace ferrule::data
