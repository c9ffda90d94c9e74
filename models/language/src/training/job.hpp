#pragma once

#include "training/curriculum.hpp"

namespace ferrule::language {

/// A run's data, and its plan.
struct Job {
  Job(const Context& context, const std::string& model, const std::string& data,
      const FinetuneOptions& options, const ExampleOptions& reading);

  Curriculum curriculum;
  FinetunePlan plan;
};

}  // namespace ferrule::language
