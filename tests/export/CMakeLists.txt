find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_test(NAME export.export_test
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/export_test.py
    $<TARGET_FILE:ferrule_cli> ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER})
