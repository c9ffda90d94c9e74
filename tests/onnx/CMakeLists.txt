ferrule_add_tests(onnx LIBRARIES ferrule::onnx ferrule::language ferrule_base)
target_sources(test_onnx PRIVATE ../cli/run.cpp)
add_dependencies(test_onnx ferrule_cli metered_device_plugin)

find_library(FERRULE_LLVMPIPE vulkan_lvp)
set(lacks_vulkan ON)
if(TARGET ferrule_vulkan AND FERRULE_LLVMPIPE)
  set(lacks_vulkan OFF)
endif()
# Compiling every shader for the software device is too slow for each run of the tests.
set_tests_properties(onnx.vulkan_test PROPERTIES LABELS models DISABLED ${lacks_vulkan})

if(NOT FERRULE_BUILD_EXAMPLES)
  return()
endif()

set(no_settings FERRULE_CONFIG= FERRULE_BACKEND= XDG_CONFIG_HOME=/nonexistent)
set(examples ${PROJECT_SOURCE_DIR}/examples)
add_test(NAME examples.onnx_fine_tuning COMMAND example_onnx_fine_tuning
  ${examples}/small_resnet.onnx ${examples}/small_resnet_batch.safetensors tuned.safetensors
  layer4. fc.)
set_tests_properties(examples.onnx_fine_tuning PROPERTIES ENVIRONMENT "${no_settings}"
  PASS_REGULAR_EXPRESSION "within (0.000000e.00|[0-9.]+e-0[5-9]) of PyTorch")

set(minilm Xenova/all-MiniLM-L6-v2)
add_test(NAME onnx.download.minilm COMMAND ${PROJECT_SOURCE_DIR}/tests/models/download.sh
  ${FERRULE_MODEL_CACHE} ${minilm}
  onnx/model.onnx=759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e
  tokenizer.json=da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0)
set_tests_properties(onnx.download.minilm PROPERTIES FIXTURES_SETUP minilm LABELS models)

# The similarities are those of sentence-transformers/all-MiniLM-L6-v2 in PyTorch.
foreach(backend IN ITEMS highway vulkan)
  add_test(NAME examples.sentence_embeddings.${backend} COMMAND example_sentence_embeddings
    ${FERRULE_MODEL_CACHE}/${minilm} "A man is eating bread." "Someone has a sandwich for lunch."
    "The café's naïve robot can't swim!")
  set_tests_properties(examples.sentence_embeddings.${backend} PROPERTIES
    FIXTURES_REQUIRED minilm LABELS models PASS_REGULAR_EXPRESSION "1.000  0.459 -0.072 .*0.459  1.000  0.106 " ENVIRONMENT
    "${no_settings};FERRULE_BACKEND=${backend};FERRULE_CONFIG=${PROJECT_SOURCE_DIR}/tests/vulkan/llvmpipe.toml")
endforeach()
set_tests_properties(examples.sentence_embeddings.vulkan PROPERTIES DISABLED ${lacks_vulkan})
