#pragma once

#include <boost/test/unit_test.hpp>
#include <numeric>

#include "ferrule/data.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ferrule::test {

using Names = std::vector<std::string>;
using Numbers = std::vector<float>;

/// A folder to write data into, and what open_dataset makes of it.
struct Reading {
  TempDir folder;
  Context context = Context::open({.chain = {"reference"}});
  data::DataOptions options;

  std::string at(const std::string& name) const { return folder.path() / name; }
  std::unique_ptr<data::Dataset> open(const std::string& name = "") const {
    return data::open_dataset(at(name), options);
  }

  data::Batch all(const data::Dataset& data) const {
    std::vector<int64_t> indices(data.size());
    std::iota(indices.begin(), indices.end(), 0);
    return data.read(context, indices);
  }
  Numbers values(const data::Dataset& data) const {
    return all(data).samples.cast(DType::f32).to_vector();
  }
  /// Each sample's class by name, with a space after it.
  std::string classes(const data::Dataset& data) const {
    std::string text;
    for (const int32_t label : all(data).labels.to_vector<int32_t>()) {
      text += data.schema().class_names.at(label) + " ";
    }
    return text;
  }

  void predict_for(const Shape& sample_shape) {
    options.labelled = false;
    options.schema = {.sample_shape = sample_shape, .class_names = {"a", "b"}};
  }

  void check_refused(const std::string& name, const std::string& message) const {
    BOOST_CHECK_THROW(open(name), InputError);
    CHECK_ERROR(InputError, open(name), message);
  }
};

}  // namespace ferrule::test
