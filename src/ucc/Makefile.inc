# The components for UCC, which need none to build.
componentdir = $(pkglibdir)/ucc
component_map = $(top_srcdir)/src/ucc/component.map
EXTRA_DIST += src/ucc/component.map
# The first run path finds libsheaf from sheaf_run's overlay, and the second from an install.
component_flags = -module -avoid-version -shared -Wl,--version-script=$(component_map) \
  -Wl,-z,nodelete '-Wl,-rpath,$$ORIGIN/..' '-Wl,-rpath,$$ORIGIN/../..'

noinst_LTLIBRARIES += src/ucc/libcomponent.la src/ucc/libgpu.la
src_ucc_libcomponent_la_SOURCES = \
  src/ucc/component.cc src/ucc/component.h \
  src/ucc/host.cc src/ucc/host.h \
  src/ucc/layout.h \
  src/ucc/stock_task.cc src/ucc/stock_task.h \
  src/ucc/tasks.cc src/ucc/tasks.h
src_ucc_libcomponent_la_CPPFLAGS = $(plugin_cppflags)
src_ucc_libcomponent_la_LIBADD = src/plugins/libreport.la
src_ucc_libgpu_la_CPPFLAGS = $(plugin_cppflags)
src_ucc_libgpu_la_SOURCES = src/ucc/gpu.cc src/ucc/gpu.h

component_LTLIBRARIES = libucc_ec_sheaf_cpu.la libucc_ec_sheaf_cuda.la libucc_ec_sheaf_rocm.la
libucc_ec_sheaf_cpu_la_SOURCES = src/ucc/cpu.cc
libucc_ec_sheaf_cpu_la_CXXFLAGS = $(AM_CXXFLAGS) -fno-plt
libucc_ec_sheaf_cpu_la_CPPFLAGS = $(plugin_cppflags)
libucc_ec_sheaf_cpu_la_LIBADD = src/ucc/libcomponent.la libsheaf.la
libucc_ec_sheaf_cpu_la_LDFLAGS = $(component_flags)
libucc_ec_sheaf_cuda_la_SOURCES = src/ucc/cuda.cc
libucc_ec_sheaf_cuda_la_CPPFLAGS = $(plugin_cppflags)
libucc_ec_sheaf_cuda_la_LIBADD = src/ucc/libgpu.la $(libucc_ec_sheaf_cpu_la_LIBADD)
libucc_ec_sheaf_cuda_la_LDFLAGS = $(component_flags)
libucc_ec_sheaf_rocm_la_SOURCES = src/ucc/rocm.cc
libucc_ec_sheaf_rocm_la_CPPFLAGS = $(plugin_cppflags)
libucc_ec_sheaf_rocm_la_LIBADD = $(libucc_ec_sheaf_cuda_la_LIBADD)
libucc_ec_sheaf_rocm_la_LDFLAGS = $(component_flags)
