# Each .cpp file here is one program. tests/examples runs them; each plugin is a project of its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ferrule::ferrule)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  add_dependencies(example_${name} ferrule_highway ferrule_reference ferrule_void)
endforeach()

target_link_libraries(example_cnn PRIVATE ferrule::data)
target_link_libraries(example_onnx_fine_tuning PRIVATE ferrule::onnx)
target_link_libraries(example_sentence_embeddings PRIVATE ferrule::onnx ferrule::tokenizer)
