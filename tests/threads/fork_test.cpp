#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <optional>
#include <thread>

#include "support/tensors.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(fork_test)

// A sanitizer's own runtime is not safe in the child of a process with threads.
BOOST_AUTO_TEST_CASE(a_forked_child_computes_and_ends, *boost::unit_test::label("memory")) {
  std::optional<Context> context = Context::open({.chain = {"highway"}, .threads = 4});
  const auto work = [&] { return sum(context->ones({1 << 20}) + 1).item(); };
  work();
  std::atomic<bool> done = false;
  for (const bool is_busy : {false, true}) {
    std::thread other([&] {
      while (is_busy && !done) work();
    });
    for (int round = 0; round < 10; ++round) {
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);  // ends a hang
        const bool is_right = work() == 1 << 21;
        context.reset();
        _exit(is_right ? 0 : 1);
      }
      int status = -1;
      waitpid(child, &status, 0);
      BOOST_REQUIRE(status == 0);
    }
    done = is_busy;
    other.join();
  }
  BOOST_TEST(work() == 1 << 21);
}

BOOST_AUTO_TEST_CASE(a_tape_may_end_on_another_thread) {
  const Context context = test::context();
  const Tensor x = context.ones({1000}).set_requires_grad();
  const size_t before = context.memory_statistics().live_bytes;
  auto tape = std::make_unique<Tape>();
  const Tensor loss = sum(exp(x * 0));
  std::thread([&] {
    tape->stop();
    BOOST_TEST(sum(tape->gradients(loss)[x]).item() == 0);
    tape.reset();
  }).join();
  BOOST_TEST(sum(x + x).item() == 2000);
  BOOST_TEST(context.memory_statistics().live_bytes == before + sizeof(float));

  // And it may outlive the thread that began it.
  std::thread([&] {
    tape = std::make_unique<Tape>();
    abs(x);
  }).join();
  BOOST_TEST(tape->ops() == std::vector<std::string>{"abs"});
}

BOOST_AUTO_TEST_SUITE_END()
