# Tests on pretrained models. `./dev test` leaves out their label, and --models adds it.

set(user_cache "$ENV{XDG_CACHE_HOME}")
if(NOT user_cache)
  set(user_cache "$ENV{HOME}/.cache")
endif()
set(FERRULE_MODEL_CACHE ${user_cache}/ferrule/models CACHE PATH "Where tests keep pretrained models")

ferrule_add_tests(models LIBRARIES ferrule)
target_compile_definitions(test_models PRIVATE "FERRULE_MODEL_CACHE=\"${FERRULE_MODEL_CACHE}\"")
add_dependencies(test_models ferrule_highway ferrule_reference)

# Before the suite runs, downloads each FILE=SHA256 of the model into FERRULE_MODEL_CACHE/MODEL.
function(ferrule_needs_model suite model)
  add_test(NAME models.download.${model}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/download.sh ${FERRULE_MODEL_CACHE} ${model} ${ARGN})
  set_property(TEST models.download.${model} PROPERTY FIXTURES_SETUP ${model})
  set_property(TEST models.${suite} APPEND PROPERTY FIXTURES_REQUIRED ${model})
endfunction()

ferrule_needs_model(resnet18_test timm/resnet18.a1_in1k
  model.safetensors=80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612)

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS models)
