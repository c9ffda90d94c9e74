add_subdirectory(suite)

# For counting the instructions of one op. It is not installed.
add_executable(ferrule_eager_op eager_op.cpp)
target_link_libraries(ferrule_eager_op PRIVATE ferrule::ferrule)
set_target_properties(ferrule_eager_op PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
