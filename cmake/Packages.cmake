# One .tar.gz with everything, and a .deb for each component, so that only ferrule-blas depends on
# OpenBLAS, and only ferrule-vulkan on Vulkan.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME ferrule-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Ferrule maintainers")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME ferrule)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The command, libraries, backends and headers.")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "ferrule-blas, ferrule-vulkan, dataset-fashion-mnist")
set(CPACK_DEBIAN_BLAS_DESCRIPTION "The blas backend: matrix products on OpenBLAS.")
set(CPACK_DEBIAN_BLAS_PACKAGE_DEPENDS "ferrule (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_VULKAN_DESCRIPTION "The vulkan backend: every op on a GPU.")
set(CPACK_DEBIAN_VULKAN_PACKAGE_DEPENDS "ferrule (= ${PROJECT_VERSION}), libvulkan1")
set(CPACK_DEBIAN_VULKAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd")

include(CPack)
