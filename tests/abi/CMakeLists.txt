ferrule_add_tests(abi LIBRARIES ferrule_conformance)

# These checks are made by compiling, for today's headers and for the kept ones.
function(check_headers name directory)
  add_library(${name} OBJECT headers/strict.c headers/pins.cpp)
  target_include_directories(${name} PRIVATE ${directory})
  target_compile_options(${name} PRIVATE -pedantic-errors -Wconversion -Wsign-conversion -Wundef
    -Wcast-qual $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>)
  set_target_properties(${name} PROPERTIES C_STANDARD 99 CXX_STANDARD 11)
  add_dependencies(test_abi ${name})
endfunction()
check_headers(abi_current_headers ${PROJECT_SOURCE_DIR}/api/include)
check_headers(abi_kept_headers v1.0)

function(add_kept_plugin variant source)
  string(TOUPPER ${variant} macro)
  add_library(kept_${variant} MODULE plugins/${source})
  target_include_directories(kept_${variant} PRIVATE v1.0)
  target_compile_definitions(kept_${variant} PRIVATE KEPT_${macro})
  target_link_libraries(kept_${variant} PRIVATE m)
  set_target_properties(kept_${variant} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
  add_dependencies(test_abi kept_${variant})
endfunction()
foreach(variant IN ITEMS plain shorter longer next_major)
  add_kept_plugin(${variant} kept.c)
endforeach()
add_kept_plugin(copier copier.c)
