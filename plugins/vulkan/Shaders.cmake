# Compiles each NAME.comp below this folder, and embeds it as vulkan::shaders::NAME.

# Sets OUT to GLSL constants for the entries of an X macro, which are numbered by their position.
function(ferrule_glsl_constants OUT header prefix)
  set(path ${PROJECT_SOURCE_DIR}/api/include/ferrule/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCHALL "\n  X\\([a-z0-9_]+, [A-Z0-9_]+" entries "${text}")
  set(constants "")
  set(id 0)
  foreach(entry IN LISTS entries)
    string(REGEX MATCH "[A-Z0-9_]+$" name "${entry}")
    string(APPEND constants "#define ${prefix}${name} ${id}u\n")
    math(EXPR id "${id} + 1")
  endforeach()
  set(${OUT} "${constants}" PARENT_SCOPE)
endfunction()

# Sets OUT to whether glslc knows a GLSL extension.
function(ferrule_glslc_has OUT extension)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.comp)
  file(WRITE ${probe} "#version 460\n#extension ${extension} : require\nvoid main() {}\n")
  execute_process(COMMAND ${FERRULE_GLSLC} --target-env=vulkan1.2 ${probe} -o ${probe}.spv
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${status}" 0 known)
  set(${OUT} ${known} PARENT_SCOPE)
endfunction()

function(ferrule_embed_shaders target)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  ferrule_glsl_constants(dtypes plugin.h FERRULE_)
  ferrule_glsl_constants(ops plugin_ops.h FERRULE_OP_)
  file(CONFIGURE OUTPUT ${generated}/abi.glsl CONTENT "${dtypes}${ops}")
  ferrule_glslc_has(has_cooperative_matrices GL_KHR_cooperative_matrix)
  if(NOT has_cooperative_matrices)
    message(STATUS "Building vulkan without cooperative matrices, which this glslc lacks")
  endif()

  file(GLOB_RECURSE shaders CONFIGURE_DEPENDS *.comp)
  set(declarations "")
  set(definitions "")
  foreach(shader IN LISTS shaders)
    cmake_path(GET shader STEM name)
    string(APPEND declarations "extern const Shader ${name};\n")
    if(name MATCHES _cooperative$ AND NOT has_cooperative_matrices)
      string(APPEND definitions "constinit const Shader ${name}{\"${name}\"};\n")
      continue()
    endif()
    # A device refuses a module that so much as names a capability that it lacks.
    foreach(subgroups 0 1)
      set(words ${generated}/${name}.${subgroups}.inc)
      add_custom_command(OUTPUT ${words}
        COMMAND ${FERRULE_GLSLC} --target-env=vulkan1.2 -O -mfmt=c -DSUBGROUPS=${subgroups}
          -I ${CMAKE_CURRENT_SOURCE_DIR} -I ${generated} -MD -MF ${words}.d ${shader} -o ${words}
        DEPENDS ${shader} DEPFILE ${words}.d COMMENT "Compiling shader ${name}" VERBATIM)
      target_sources(${target} PRIVATE ${words})
      string(APPEND definitions
        "constexpr uint32_t ${name}_${subgroups}[] =\n#include \"${name}.${subgroups}.inc\"\n;\n")
    endforeach()
    string(APPEND definitions
      "constinit const Shader ${name} = embed(\"${name}\", ${name}_0, ${name}_1);\n")
  endforeach()

  file(CONFIGURE OUTPUT ${generated}/shaders.hpp CONTENT
    "#pragma once\n#include \"pipelines/shader.hpp\"\nnamespace vulkan::shaders {\n${declarations}}\n")
  file(CONFIGURE OUTPUT ${generated}/shaders.cpp CONTENT
    "#include \"shaders.hpp\"\nnamespace vulkan::shaders {\n${definitions}}\n")
  target_sources(${target} PRIVATE ${generated}/shaders.cpp)
  target_include_directories(${target} PRIVATE ${generated})
endfunction()
