ferrule_add_tests(speech LIBRARIES ferrule_speech_objects)
target_sources(test_speech PRIVATE ../cli/run.cpp)
add_dependencies(test_speech ferrule_cli)
set_tests_properties(speech.memory_test PROPERTIES LABELS memory)
