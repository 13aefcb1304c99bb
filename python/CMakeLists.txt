cmake_minimum_required(VERSION 3.19)
project(sheaf LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SHEAF REQUIRED IMPORTED_TARGET sheaf>=0.3)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN sheaf
  native/arguments.cc native/array.cc native/coding.cc native/errors.cc native/formats.cc
  native/framework.cc native/module.cc native/partial_sums.cc native/reduce.cc native/shutdown.cc
  native/site.cc native/sum.cc native/tensor.cc)
target_link_libraries(_core PRIVATE PkgConfig::SHEAF)
target_compile_options(_core PRIVATE -Wall -Wextra)

# The module finds the library where it was at build time, with no LD_LIBRARY_PATH.
file(REAL_PATH "${SHEAF_LIBDIR}" library_dir)
set_target_properties(_core PROPERTIES INSTALL_RPATH "${library_dir}")
install(TARGETS _core LIBRARY DESTINATION sheaf)
