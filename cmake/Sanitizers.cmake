# The presets asan and tsan have project() include this file, and set FERRULE_SANITIZER to `address`
# or `thread`. Whatever it leaves uninstrumented compiles as in the release preset, so that ccache
# serves it.

if(FERRULE_SANITIZER STREQUAL address)
  set(FERRULE_SANITIZER_FLAGS -fsanitize=address,undefined,float-cast-overflow
    -fno-sanitize-recover=all)
elseif(FERRULE_SANITIZER STREQUAL thread)
  set(FERRULE_SANITIZER_FLAGS -fsanitize=thread)
else()
  message(FATAL_ERROR "FERRULE_SANITIZER is '${FERRULE_SANITIZER}'; use address or thread")
endif()

# Every program gets the runtime, which must be the first library to load.
add_link_options(${FERRULE_SANITIZER_FLAGS})
# A sanitizer reserves terabytes, and has its own malloc.
set(FERRULE_TEST_FILTER --run_test=!@memory)

# ferrule_instrument(TARGETS OPTION...)
function(ferrule_instrument targets)
  foreach(target IN LISTS targets)
    # Instrumented code draws false warnings from GCC. The release build judges those.
    target_compile_options(${target} PRIVATE ${FERRULE_SANITIZER_FLAGS} -g1 -w ${ARGN})
  endforeach()
endfunction()

function(ferrule_instrument_product)
  set(checks -UNDEBUG -D_GLIBCXX_ASSERTIONS -fno-omit-frame-pointer)
  list(TRANSFORM FERRULE_LIBRARIES APPEND _objects OUTPUT_VARIABLE objects)
  ferrule_instrument("${objects};${FERRULE_PLUGINS}" -O1 ${checks})
  ferrule_instrument("ferrule_base;ferrule_registry;ferrule_cli;ferrule_bench" -O0 ${checks})
  # This check needs the type information of the core's private classes, which is not exported.
  target_compile_options(ferrule_conformance_objects PRIVATE -fno-sanitize=vptr)
  # Each SIMD target costs minutes to compile. The portable one and AVX2 or NEON remain.
  target_compile_definitions(ferrule_highway PRIVATE
    "HWY_BROKEN_TARGETS=(HWY_SSE4|HWY_AVX3|HWY_AVX3_DL)")
endfunction()

# The tests are among these, since the counts in their tensors' handles are what orders the threads.
function(ferrule_instrument_threads)
  ferrule_instrument(
    "ferrule_objects;ferrule_registry;ferrule_reference;test_threads;past_main" -O0)
endfunction()

if(FERRULE_SANITIZER STREQUAL address)
  cmake_language(DEFER CALL ferrule_instrument_product)
else()
  cmake_language(DEFER CALL ferrule_instrument_threads)
endif()
