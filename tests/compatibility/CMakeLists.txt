ferrule_add_tests(compatibility LIBRARIES ferrule::conformance ferrule::language ferrule::tinyfoa)
add_dependencies(test_compatibility ferrule_highway ferrule_reference ferrule_void)

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
# The baseline has binutils' spelling. With Clang, CMAKE_NM may be llvm-nm, which demangles otherwise.
find_program(FERRULE_BINUTILS_NM nm REQUIRED)
list(TRANSFORM FERRULE_LIBRARIES REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE libraries)
set(symbols Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/symbols.py
  --nm ${FERRULE_BINUTILS_NM} --baseline ${CMAKE_CURRENT_SOURCE_DIR}/symbols.txt ${libraries})
add_test(NAME compatibility.symbols COMMAND ${symbols})
add_custom_target(add_to_symbols COMMAND ${symbols} --add)
add_dependencies(add_to_symbols ${FERRULE_LIBRARIES})
