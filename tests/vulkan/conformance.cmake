# Runs `FERRULE conformance vulkan ARGUMENTS`, of whose cases under 3% may be declined.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND ${FERRULE} conformance vulkan --json --timeout 300 ${ARGUMENTS}
  OUTPUT_VARIABLE report ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
string(JSON passed GET "${report}" backends 0 passed)
string(JSON declined GET "${report}" backends 0 declined)
math(EXPR percent "100 * ${declined} / (${passed} + ${declined})")
if(percent GREATER_EQUAL 3)
  message(FATAL_ERROR "${declined} cases were declined, and ${passed} passed")
endif()
