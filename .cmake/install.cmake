# Install rules and the CPack archive. Nothing installed depends on the architecture.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory "${CMAKE_INSTALL_DATADIR}/cmake/serial_router")
configure_package_config_file(.cmake/serial_router-config.cmake.in serial_router-config.cmake
    INSTALL_DESTINATION "${package_directory}"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR
    NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(serial_router-config-version.cmake
    COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/serial_router TYPE INCLUDE)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/serial_router")
install(FILES
    .cmake/targets.cmake
    "${PROJECT_BINARY_DIR}/serial_router-config.cmake"
    "${PROJECT_BINARY_DIR}/serial_router-config-version.cmake"
    DESTINATION "${package_directory}")

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME serial_router-${PROJECT_VERSION})
    include(CPack)
endif()
