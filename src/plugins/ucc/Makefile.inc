# The components for UCC, which need none to build.
componentdir = $(pkglibdir)/ucc
component_map = $(top_srcdir)/src/plugins/ucc/component.map
EXTRA_DIST += src/plugins/ucc/component.map
# The first run path finds libsheaf from sheaf_run's overlay, and the second from an install.
component_flags = -module -avoid-version -shared -Wl,--version-script=$(component_map) \
  -Wl,-z,nodelete '-Wl,-rpath,$$ORIGIN/..' '-Wl,-rpath,$$ORIGIN/../..'

noinst_LTLIBRARIES += src/plugins/ucc/libcomponent.la src/plugins/ucc/libgpu.la
src_plugins_ucc_libcomponent_la_SOURCES = \
  src/plugins/ucc/component.cc src/plugins/ucc/component.h \
  src/plugins/ucc/host.cc src/plugins/ucc/host.h \
  src/plugins/ucc/layout.h \
  src/plugins/ucc/stock_task.cc src/plugins/ucc/stock_task.h \
  src/plugins/ucc/tasks.cc src/plugins/ucc/tasks.h
src_plugins_ucc_libcomponent_la_LIBADD = src/plugins/libreport.la
src_plugins_ucc_libgpu_la_SOURCES = src/plugins/ucc/gpu.cc src/plugins/ucc/gpu.h

component_LTLIBRARIES = libucc_ec_sheaf_cpu.la libucc_ec_sheaf_cuda.la libucc_ec_sheaf_rocm.la
libucc_ec_sheaf_cpu_la_SOURCES = src/plugins/ucc/cpu.cc
libucc_ec_sheaf_cpu_la_CXXFLAGS = $(AM_CXXFLAGS) -fno-plt
libucc_ec_sheaf_cpu_la_LIBADD = src/plugins/ucc/libcomponent.la libsheaf.la
libucc_ec_sheaf_cpu_la_LDFLAGS = $(component_flags)
libucc_ec_sheaf_cuda_la_SOURCES = src/plugins/ucc/cuda.cc
libucc_ec_sheaf_cuda_la_LIBADD = src/plugins/ucc/libgpu.la $(libucc_ec_sheaf_cpu_la_LIBADD)
libucc_ec_sheaf_cuda_la_LDFLAGS = $(component_flags)
libucc_ec_sheaf_rocm_la_SOURCES = src/plugins/ucc/rocm.cc
libucc_ec_sheaf_rocm_la_LIBADD = $(libucc_ec_sheaf_cuda_la_LIBADD)
libucc_ec_sheaf_rocm_la_LDFLAGS = $(component_flags)
