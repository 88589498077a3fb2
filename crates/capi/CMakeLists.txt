# Builds the C library with cargo, and installs it with its header, pkg-config file and CMake package.
cmake_minimum_required(VERSION 3.20)
file(STRINGS "${CMAKE_CURRENT_SOURCE_DIR}/../../Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(Puck VERSION ${version} LANGUAGES C)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(PUCK_LIBRARIES "" CACHE PATH "A folder with the libraries, if cargo has built them already")
set(built "${PUCK_LIBRARIES}")
if(NOT built)
  find_program(CARGO cargo REQUIRED)
  set(built "${CMAKE_CURRENT_BINARY_DIR}/cargo/release")
  # Without the rlib among its types, cargo optimises across crates.
  add_custom_target(libraries ALL
    COMMAND "${CARGO}" rustc --release --locked --package puck-capi --lib --crate-type cdylib,staticlib
      --target-dir "${CMAKE_CURRENT_BINARY_DIR}/cargo"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
endif()

if(WIN32)
  set(shared "${CMAKE_INSTALL_BINDIR}/puck_capi.dll")
  set(import "${CMAKE_INSTALL_LIBDIR}/puck_capi.dll.lib")
  set(static puck_capi.lib)
  set(system_libraries kernel32 ntdll userenv ws2_32 dbghelp)
  install(PROGRAMS "${built}/puck_capi.dll" TYPE BIN)
  install(FILES "${built}/puck_capi.dll.lib" TYPE LIB)
else()
  set(soname "libpuck_capi.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
  set(shared "${CMAKE_INSTALL_LIBDIR}/${soname}")
  set(static libpuck_capi.a)
  set(system_libraries pthread m dl)
  file(CREATE_LINK "${soname}" "${CMAKE_CURRENT_BINARY_DIR}/libpuck_capi.so" SYMBOLIC)
  install(PROGRAMS "${built}/libpuck_capi.so" TYPE LIB RENAME "${soname}")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/libpuck_capi.so" TYPE LIB)
endif()
install(FILES "${built}/${static}" TYPE LIB)
install(FILES include/puck.h TYPE INCLUDE)

# Both kinds of package find their files from where they lie, so the prefix may be chosen or moved later.
file(RELATIVE_PATH up "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
list(JOIN system_libraries " -l" system_flags)
configure_file(package/puck.pc.in puck.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/puck.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/Puck")
configure_package_config_file(package/PuckConfig.cmake.in PuckConfig.cmake INSTALL_DESTINATION "${package}")
write_basic_package_version_file(PuckConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/PuckConfig.cmake" "${CMAKE_CURRENT_BINARY_DIR}/PuckConfigVersion.cmake"
  DESTINATION "${package}")
