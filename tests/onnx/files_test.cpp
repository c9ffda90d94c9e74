#include "onnx/fixtures.hpp"

using namespace ferrule;

namespace files_test {

namespace fs = std::filesystem;

nn::Layer load_unusual(const Context& context, const std::string& name) {
  return onnx::load(context, test::onnx_path("unusual/" + name));
}

/// Two bytes, and then the floats 1 and 2.
const std::string kData("..\0\0\x80\x3f\0\0\0\x40", 10);

}  // namespace files_test

BOOST_AUTO_TEST_SUITE(files_test)

BOOST_AUTO_TEST_CASE(one_message_lists_all_that_is_unsupported) {
  const Context context = test::context();
  for (const char* part :
       {"operator com.example::Magic", "operator BitCast", "attribute slope of Relu",
        "attribute mode = \"mirror\" of Pad", "dtype f64 (DOUBLE) in attribute to of Cast",
        "dtype i16 (INT16) in input \"x\""}) {
    CHECK_ERROR(InputError, load_unusual(context, "unsupported"), part);
  }
  BOOST_TEST(onnx::describe(context, test::onnx_path("unusual/unsupported")).unsupported.size() ==
             6U);
}

BOOST_AUTO_TEST_CASE(a_bad_graph_is_refused_with_its_cause) {
  const Context context = test::context();
  const std::map<std::string, std::string> causes{
      {"old", "operator Clip of opset 9 (it needs 11 or later)"},
      {"disputed",
       "inverse of DFT, without onesided; dtype i8 (INT8) in the result of QLinearMatMul"},
      {"future", "opset 99, which is newer than 26"},
      {"cycle", "has a cycle"},
      {"undefined", "reads \"ghost\", which nothing defines"},
      {"twice", "defines \"y\" twice"},
      {"too_few_inputs", "(Add): it needs input 1"},
      {"recursive", "a function calls itself"},
      {"doubling", "more than 1000000 nodes"},
      {"nested", "nested more than 64 deep"},
      {"short", "tensor \"w\": f32[3] needs 12 bytes, but it has 8"},
      {"parent", "outside the model's folder"},
      {"absolute", "outside the model's folder"},
      {"external", "cannot open its external data \"weights/data.bin\""},
      {"absent", "absent.onnx: cannot open it"}};
  for (const auto& entry : causes)
    CHECK_ERROR(InputError, load_unusual(context, entry.first), entry.second);
  CHECK_ERROR(InputError, load_unusual(context, "disputed"), "input output_shape of MaxUnpool");
}

BOOST_AUTO_TEST_CASE(a_cast_to_f64_may_serve_a_test_for_infinity) {
  const Context context = test::context();
  const Tensor x = context.from_data({2}, std::vector<float>{3e38F, -INFINITY});
  CHECK_VALUES(load_unusual(context, "infinite")(x), {0, 1});
}

BOOST_AUTO_TEST_CASE(a_file_that_is_cut_anywhere_is_refused) {
  const test::TempDir folder;
  const Context context = test::context();
  const std::string whole = test::read_file(test::onnx_path("positions"));
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_ERROR(InputError, onnx::load(context, folder.write("cut.onnx", whole.substr(0, size))),
                "cut.onnx: ");
  }
}

BOOST_AUTO_TEST_CASE(external_data_stays_within_the_models_folder) {
  const test::TempDir folder;
  const Context context = test::context();
  const std::string bytes = test::read_file(test::onnx_path("unusual/external"));
  const fs::path model = folder.write("model/model.onnx", bytes);
  const fs::path data = folder.write("model/weights/data.bin", kData);
  CHECK_VALUES(onnx::load(context, model)(context.ones({2})), {2, 3});

  folder.write("model/weights/data.bin", kData.substr(0, 9));
  CHECK_ERROR(InputError, onnx::load(context, model), "needs 8 bytes at offset 2");
  fs::remove(data);
  fs::create_symlink(folder.write("blobs/1", kData), data);
  CHECK_ERROR(InputError, onnx::load(context, model), "outside the model's folder");
  // As in Hugging Face's cache.
  fs::remove(model);
  fs::create_symlink(folder.write("blobs/2", bytes), model);
  CHECK_VALUES(onnx::load(context, model)(context.ones({2})), {2, 3});
}

BOOST_AUTO_TEST_CASE(weights_share_their_files_mapping_until_it_is_replaced) {
  const test::TempDir folder;
  const Context context = test::context();
  const fs::path path = folder.write("data.bin", kData.substr(2));
  const Tensor first = context.mapped({1}, DType::f32, path);
  BOOST_TEST(context.mapped({1}, DType::f32, path, 4).data() ==
             static_cast<const float*>(first.data()) + 1);
  fs::rename(folder.write("new.bin", std::string(8, '\0')), path);
  CHECK_VALUES(context.mapped({1}, DType::f32, path), {0});
  CHECK_VALUES(first, {1});
}

BOOST_AUTO_TEST_CASE(values_may_be_in_typed_fields_and_nodes_in_any_order) {
  const Context context = test::context();
  const std::vector<Tensor> outputs =
      load_unusual(context, "typed_fields").call({context.ones({2})});
  CHECK_VALUES(outputs.at(0), {2.5, -1});
  CHECK_VALUES(outputs.at(1), {0.5, -3});
  CHECK_VALUES(outputs.at(2), {-128, 7});
  CHECK_VALUES(outputs.at(3), {0, 1});
  CHECK_VALUES(load_unusual(context, "unsorted")(context.from_data({2}, std::vector<float>{-1, 2})),
               {0, -2});
}

BOOST_AUTO_TEST_CASE(a_bad_input_is_named) {
  const Context context = test::context();
  const nn::Layer encoder = onnx::load(context, test::onnx_path("encoder_dynamo"));
  const Tensor ones = context.ones({1, 5}, DType::i64);
  CHECK_ERROR(InputError, encoder(ones), "it takes 2 inputs (\"x0\", \"x1\"), but got 1");
  CHECK_ERROR(InputError, encoder(ones, context.ones({1, 5})),
              "input \"x1\" must be i64[batch, 5], but is f32[1, 5]");
  CHECK_ERROR(InputError, encoder(context.ones({1, 6}, DType::i64), ones), "but is i64[1, 6]");
  CHECK_ERROR(InputError,
              encoder(context.ones({2, 5}, DType::i64), context.ones({3, 5}, DType::i64)),
              R"("batch" is 2 in input "x0" but 3 in "x1")");
  CHECK_ERROR(InputError, encoder(ones * 11, ones), "(Gather)");
  CHECK_ERROR(InputError, encoder(ones * -12, ones), "(Gather)");
  CHECK_ERROR(InputError, encoder.as<onnx::Model>().run({{"x0", ones}}), "missing: \"x1\"");
}

BOOST_AUTO_TEST_SUITE_END()
