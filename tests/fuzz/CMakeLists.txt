# Each NAME_fuzzer.cpp is a program. It replays its seeds as the test fuzz.NAME, or with this option
# runs under libFuzzer. run.sh sets the option, and the compiler and flags that it needs.
option(FERRULE_LIBFUZZER "Link the fuzzers with libFuzzer" OFF)
mark_as_advanced(FERRULE_LIBFUZZER)

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

# What each fuzzer needs beyond the core.
set(arrays_libraries ferrule::data)
set(case_file_libraries ferrule_conformance_objects)
set(cifar_libraries ferrule::data)
set(idx_libraries ferrule::data ZLIB::ZLIB)
set(image_libraries ferrule::data JPEG::JPEG PNG::PNG)
set(model_libraries ferrule::language)
set(registry_libraries ferrule_registry)
set(table_libraries ferrule::data)
set(tinyfoa_libraries ferrule::tinyfoa)
set(tokenizer_libraries ferrule::language)

add_library(ferrule_fuzz_harness OBJECT harness.cpp ../support/files.cpp)
target_include_directories(ferrule_fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ferrule_fuzz_harness PUBLIC ferrule ferrule_base)
set_source_files_properties(../support/files.cpp PROPERTIES COMPILE_DEFINITIONS
  "FERRULE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";FERRULE_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
if(FERRULE_LIBFUZZER)
  target_sources(ferrule_fuzz_harness PRIVATE libfuzzer_main.cpp)
  target_link_options(ferrule_fuzz_harness INTERFACE -fsanitize=fuzzer)
else()
  target_sources(ferrule_fuzz_harness PRIVATE replay_main.cpp)
  target_compile_options(ferrule_fuzz_harness PUBLIC -O0)
  # Compiled and not linked, so that it cannot rot.
  add_library(ferrule_libfuzzer_main OBJECT libfuzzer_main.cpp)
  target_link_libraries(ferrule_libfuzzer_main PRIVATE ferrule_fuzz_harness)
endif()

file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM target)
  string(REGEX REPLACE "_fuzzer$" "" name ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ferrule_fuzz_harness ${${name}_libraries})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(${target} ferrule_reference ferrule_void)
  if(NOT FERRULE_LIBFUZZER)
    add_test(NAME fuzz.${name} COMMAND ${target})
  endif()
endforeach()
