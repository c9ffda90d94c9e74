#pragma once

#include "dispatch/context_state.hpp"
#include "runner/harness.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {

/// One backend, opened under each of its variants and thread counts. It lives in a child process.
class Examiner {
 public:
  Examiner(const Context& reference, Trace& trace, uint64_t seed);

  /// Opens the backend that is the registry's whole chain. A library that cannot load, or that
  /// rejects the registry's options, is an InputError.
  Verdict open(const Registry& registry);
  std::string library() const;
  /// What its default variant declares.
  std::string precision() const;
  void close();

  Verdict check_case(const Case& builtin);
  /// A file that is no valid case is an InputError.
  Verdict check_file(const std::string& path);
  /// The backend's kernel calls so far.
  uint64_t kernel_calls() const { return bench_.kernel_calls + (lab_ ? lab_->kernel_calls : 0); }

 private:
  struct Setting {
    Context context;
    /// Such as "variant max_target=avx2, 3 threads".
    std::string label;
    bool is_default;
    int threads;
    std::unique_ptr<Instance> instance;
    /// The instance is the suite's own, which calls through `context` do not reach.
    bool is_own = false;

    detail::Link& link() const { return *detail::Access::state(context).links().front(); }
  };
  using Check = std::function<Verdict(const Setting& setting)>;

  void add_settings(const Registry& registry, const std::string& variant);
  void add_many_workers();
  void add_variants(const Registry& registry);
  Verdict in_each_setting(const Check& check);
  Verdict through_core(const Setting& setting, const char* stage,
                       const std::function<Verdict()>& check);
  Verdict check_sample(const Sample& sample, bool has_real_size = false);
  Verdict check_trial(const Case& builtin);
  Verdict check_shapes(const Sample& sample, const Setting& setting);
  Verdict check_gradient(const Sample& sample, const Setting& setting);

  Bench bench_;
  uint64_t seed_;
  Registry registry_;
  /// Each variant on one thread, and then on several.
  std::vector<Setting> settings_;
  std::optional<Lab> lab_;
};

}  // namespace ferrule::conformance::runner
