#pragma once

#include <string>

namespace ferrule::data {

enum class Part { whole, train, test, validation };

/// What the words of a name such as "emnist-digits-train-labels-idx1-ubyte.gz" or "X_test.npy" say.
struct NameWords {
  Part part = Part::whole;
  bool labels = false;
  bool idx = false;
  /// The words that are left, such as "emnist digits ", which tell data sets apart.
  std::string rest;
};

NameWords name_words(const std::string& name);

}  // namespace ferrule::data
