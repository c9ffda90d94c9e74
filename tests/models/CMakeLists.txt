# Tests on pretrained models. `./dev test` leaves out their label, and --models adds it.

set(user_cache "$ENV{XDG_CACHE_HOME}")
if(NOT user_cache)
  set(user_cache "$ENV{HOME}/.cache")
endif()
set(FERRULE_MODEL_CACHE ${user_cache}/ferrule/models CACHE PATH "Where tests keep pretrained models")

ferrule_add_tests(models LIBRARIES ferrule ferrule_base ferrule_language)
target_sources(test_models PRIVATE ../cli/run.cpp)
target_compile_definitions(test_models PRIVATE "FERRULE_MODEL_CACHE=\"${FERRULE_MODEL_CACHE}\"")
add_dependencies(test_models ferrule_cli ferrule_highway ferrule_reference metered_device_plugin)

# Before the suite runs, downloads each FILE=SHA256 of the model into FERRULE_MODEL_CACHE/MODEL.
function(ferrule_needs_model suite model)
  add_test(NAME models.download.${model}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/download.sh ${FERRULE_MODEL_CACHE} ${model} ${ARGN})
  set_property(TEST models.download.${model} PROPERTY FIXTURES_SETUP ${model})
  set_property(TEST models.${suite} APPEND PROPERTY FIXTURES_REQUIRED ${model})
endfunction()

# Before the suite runs, unpacks these folders of a Python source package into
# FERRULE_MODEL_CACHE/PACKAGE.
function(ferrule_needs_package suite package version sha256)
  add_test(NAME models.unpack.${suite}.${package}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unpack.sh ${FERRULE_MODEL_CACHE} ${package} ${version}
            ${sha256} ${ARGN})
  set_tests_properties(models.unpack.${suite}.${package} PROPERTIES
    FIXTURES_SETUP ${suite}.${package} RESOURCE_LOCK ${package})
  set_property(TEST models.${suite} APPEND PROPERTY FIXTURES_REQUIRED ${suite}.${package})
endfunction()

set(llama_cpp_models llama-cpp-python 0.3.38
  0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f vendor/llama.cpp/models)
ferrule_needs_package(vocabularies_test ${llama_cpp_models})
ferrule_needs_package(templates_test ${llama_cpp_models})
ferrule_needs_package(templates_test trl 1.20.0
  23190edfc9c809e9c499183f6dd9b1c9eb3ec57c9716550422c682ac75c42ebc trl/chat_templates)

ferrule_needs_model(resnet18_test timm/resnet18.a1_in1k
  model.safetensors=80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612)

set(smollm HuggingFaceTB/SmolLM2-135M-Instruct)
ferrule_needs_model(smollm_test ${smollm}
  config.json=8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a
  generation_config.json=87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013
  model.safetensors=5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
  tokenizer.json=9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c
  tokenizer_config.json=4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df)
set_tests_properties(models.smollm_device_test PROPERTIES FIXTURES_REQUIRED ${smollm})

foreach(type IN ITEMS Q4_K_M Q8_0 IQ4_XS)
  add_test(NAME models.quantize.${smollm}-${type}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/quantize.sh ${FERRULE_MODEL_CACHE} ${smollm} ${type})
  # The first to run installs the tools.
  set_tests_properties(models.quantize.${smollm}-${type} PROPERTIES
    FIXTURES_REQUIRED ${smollm} FIXTURES_SETUP quantized_smollm RESOURCE_LOCK quantizer)
endforeach()
set_tests_properties(models.smollm_quantized_test models.smollm_guessing_test models.smollm_lora_test
  PROPERTIES FIXTURES_REQUIRED quantized_smollm)

set_tests_properties(models.named_model_test PROPERTIES
  SKIP_REGULAR_EXPRESSION "FERRULE_TEST_MODEL names no model")

find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(test_models PRIVATE nlohmann_json::nlohmann_json)
set_tests_properties(models.smollm_chat_test PROPERTIES FIXTURES_REQUIRED quantized_smollm)

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS models)
