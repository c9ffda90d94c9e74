#include <array>
#include <boost/test/unit_test.hpp>
#include <chrono>

#include "dispatch/thread_pool.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(pool_test)

BOOST_AUTO_TEST_CASE(the_pool_runs_each_task_once_on_its_own_worker) {
  struct Job {
    std::array<int, 50> runs{};
    std::array<std::atomic<bool>, 4> busy{};
    std::atomic<bool> shared_worker = false;
  };
  detail::ThreadPool pool(4);
  for (size_t round = 0; round < 2000; ++round) {
    Job job;
    const size_t count = round % job.runs.size();
    const FerruleTask task = [](void* argument, uint64_t index, uint32_t worker) {
      Job& own = *static_cast<Job*>(argument);
      if (own.busy.at(worker).exchange(true)) own.shared_worker = true;
      ++own.runs.at(index);
      own.busy.at(worker) = false;
    };
    pool.parallel_for(count, task, &job);
    BOOST_REQUIRE(!job.shared_worker);
    for (size_t index = 0; index < job.runs.size(); ++index) {
      BOOST_REQUIRE_EQUAL(job.runs[index], index < count ? 1 : 0);
    }
  }
}

// Each task waits for all the others, so a worker that slept through a job would hang it.
BOOST_AUTO_TEST_CASE(every_worker_wakes_however_long_it_was_idle) {
  constexpr uint32_t kWorkers = 3;
  struct Job {
    std::atomic<uint32_t> begun = 0;
    std::array<int, kWorkers> tasks{};
  };
  detail::ThreadPool pool(kWorkers);
  for (int microseconds = 0; microseconds < 600; microseconds += 3) {
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    Job job;
    const FerruleTask task = [](void* argument, uint64_t /*index*/, uint32_t worker) {
      Job& own = *static_cast<Job*>(argument);
      ++own.tasks.at(worker);
      ++own.begun;
      while (own.begun < kWorkers) std::this_thread::yield();
    };
    pool.parallel_for(kWorkers, task, &job);
    BOOST_REQUIRE((job.tasks == std::array{1, 1, 1}));
  }
}

BOOST_AUTO_TEST_CASE(a_pool_may_end_while_its_workers_start_spin_or_sleep) {
  for (int microseconds = 0; microseconds < 600; microseconds += 6) {
    std::array<uint64_t, 3> squares{};
    detail::ThreadPool pool(4);
    const FerruleTask task = [](void* argument, uint64_t index, uint32_t /*worker*/) {
      static_cast<uint64_t*>(argument)[index] = index * index;
    };
    pool.parallel_for(squares.size(), task, squares.data());
    BOOST_REQUIRE((squares == std::array<uint64_t, 3>{0, 1, 4}));
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  }
}

BOOST_AUTO_TEST_SUITE_END()
