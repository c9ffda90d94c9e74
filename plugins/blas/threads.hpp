#pragma once

#include <mutex>

// OpenBLAS has one thread count for the whole process, which cannot follow several contexts. So it
// runs on the calling thread alone, and each context's own pool supplies the parallelism.
namespace blas {

/// Holds OpenBLAS to one thread while any instance lives, and then restores the program's count.
class SingleThreaded {
 public:
  SingleThreaded();
  ~SingleThreaded();
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;
};

/// Readies this thread to call OpenBLAS. Keep the result until the call returns.
[[nodiscard]] std::unique_lock<std::mutex> enter_openblas();

}  // namespace blas
