// A context's work on its device: memory, copies and dispatches, all in the order of the calls.
#pragma once

#include <map>

#include "memory/heap.hpp"
#include "queue/timestamps.hpp"
#include "queue/transfers.hpp"
#include "runtime/bindings.hpp"
#include "runtime/faults.hpp"
#include "runtime/witness.hpp"

namespace vulkan {

class Stream {
 public:
  Stream(const Options& options, Log log);
  ~Stream();

  /// Declares an access of the next dispatch.
  void declare(const Access& access) { declared_.push_back(access); }
  void discard_declared() { declared_.clear(); }
  Address table(std::span<const std::byte> bytes);
  void dispatch(uint32_t op, const Shader& shader, const Launch& launch,
                std::span<const std::byte> parameters);

  void release(Buffer* buffer);
  void synchronize();

  const Device device;
  Queue queue;
  Heap heap;
  Transfers transfers;
  Timestamps timestamps;

 private:
  void make_room_for(double work);

  Ring parameters_;
  Faults faults_;
  Bindings bindings_;
  Pipelines pipelines_;
  Witness witness_;
  std::map<const std::byte*, Block> tables_;
  std::vector<Access> declared_;

  const double work_per_batch_;
  /// What the batch with this serial holds.
  struct {
    uint64_t serial = 0;
    uint64_t dispatches = 0;
    double work = 0;
  } load_;
  uint64_t dispatches_per_batch_;
};

}  // namespace vulkan
