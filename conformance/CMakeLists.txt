ferrule_add_library(ferrule_conformance PUBLIC ferrule PRIVATE ferrule_private_api)
target_compile_options(ferrule_conformance_objects PRIVATE $<$<CONFIG:Release>:-O1>)
