cmake_minimum_required(VERSION 3.19)
project(sheaf LANGUAGES CXX)

option(SHEAF_INSTALLED "Link the Sheaf that pkg-config finds, and hold no library" OFF)
set(SHEAF_CONFIGURE "$ENV{SHEAF_CONFIGURE}" CACHE STRING "Options for the library's configure")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN sheaf
  native/arguments.cc native/array.cc native/coding.cc native/errors.cc native/formats.cc
  native/framework.cc native/group.cc native/module.cc native/partial_sums.cc native/reduce.cc
  native/shutdown.cc native/site.cc native/sum.cc native/tensor.cc native/total.cc)
target_compile_options(_core PRIVATE -Wall -Wextra)
install(TARGETS _core LIBRARY DESTINATION sheaf)

if(SHEAF_INSTALLED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(SHEAF REQUIRED IMPORTED_TARGET sheaf>=0.3)
  target_link_libraries(_core PRIVATE PkgConfig::SHEAF)
  # The module finds the library where it was at build time, with no LD_LIBRARY_PATH.
  file(REAL_PATH "${SHEAF_LIBDIR}" library_dir)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "${library_dir}")
else()
  set(work "${CMAKE_BINARY_DIR}/library")
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/backend/library.py" "${work}" "${SHEAF_CONFIGURE}")
  file(GLOB library "${work}/for-wheel/libsheaf.so.*")
  target_include_directories(_core PRIVATE "${work}/installed/include")
  target_link_libraries(_core PRIVATE "${library}")
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(DIRECTORY "${work}/for-wheel/" DESTINATION sheaf/lib USE_SOURCE_PERMISSIONS)
endif()
