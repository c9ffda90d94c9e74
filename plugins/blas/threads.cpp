#include "threads.hpp"

#include <cblas.h>

namespace blas {
namespace {

std::mutex count_mutex;
int holders = 0;
int program_thread_count = 1;

std::mutex sequential_build_mutex;

}  // namespace

SingleThreaded::SingleThreaded() {
  const std::scoped_lock lock(count_mutex);
  if (holders++ > 0) return;
  program_thread_count = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

SingleThreaded::~SingleThreaded() {
  const std::scoped_lock lock(count_mutex);
  if (--holders == 0) openblas_set_num_threads(program_thread_count);
}

std::unique_lock<std::mutex> enter_openblas() {
  // A build without threads may have no locks around its buffers.
  if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL) {
    return std::unique_lock(sequential_build_mutex);
  }
  // OpenMP keeps a count for each calling thread.
  if (openblas_get_parallel() == OPENBLAS_OPENMP) {
    const std::scoped_lock lock(count_mutex);
    openblas_set_num_threads(1);
  }
  return {};
}

}  // namespace blas
