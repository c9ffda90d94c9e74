# No public header includes a third-party one, so there are no dependencies to find.
if(CMAKE_VERSION VERSION_LESS 3.17)
  set(ferrule_FOUND FALSE)
  set(ferrule_NOT_FOUND_MESSAGE "Ferrule needs CMake 3.17 or later")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/ferrule-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Plugins.cmake)

foreach(ferrule_component IN LISTS ferrule_FIND_COMPONENTS)
  if(ferrule_FIND_REQUIRED_${ferrule_component} AND NOT TARGET ferrule::${ferrule_component})
    set(ferrule_FOUND FALSE)
    set(ferrule_NOT_FOUND_MESSAGE "Ferrule has no component \"${ferrule_component}\"")
  endif()
endforeach()
