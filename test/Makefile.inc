test_cppflags = $(AM_CPPFLAGS) -I$(top_srcdir)/test
# -rpath makes libtool build a shared object, though it is never installed.
uninstalled_module_flags = $(module_flags) -rpath $(abs_builddir)/test

# ---- An application's side of each GPU runtime, for the tests and benchmarks ----

EXTRA_DIST += test/support/driver.cu test/support/driver.h
CLEANFILES += test/support/*.lo test/support/.libs/*.o
test/support/driver.cuda.lo test/support/driver.hip.lo test/support/driver.sim.lo: \
  test/support/driver.h
test/support/driver.%.lo: gpu_flags += -I$(top_srcdir)/test

if HAVE_CUDA
noinst_LTLIBRARIES += test/driver_cuda.la
test_driver_cuda_la_SOURCES =
nodist_EXTRA_test_driver_cuda_la_SOURCES = link_as.cc
test_driver_cuda_la_DEPENDENCIES = test/support/driver.cuda.lo
test_driver_cuda_la_LIBADD = $(test_driver_cuda_la_DEPENDENCIES) $(CUDA_LIBS)
test_driver_cuda_la_LDFLAGS = $(uninstalled_module_flags)
endif

if HAVE_HIP
noinst_LTLIBRARIES += test/driver_hip.la
test_driver_hip_la_SOURCES =
nodist_EXTRA_test_driver_hip_la_SOURCES = link_as.cc
test_driver_hip_la_DEPENDENCIES = test/support/driver.hip.lo
test_driver_hip_la_LIBADD = $(test_driver_hip_la_DEPENDENCIES) $(HIP_LIBS)
test_driver_hip_la_LDFLAGS = $(uninstalled_module_flags)
endif

include test/sim/Makefile.inc

# ---- GoogleTest programs ----

if HAVE_GTEST
check_LTLIBRARIES += test/libsupport.la
test_libsupport_la_SOURCES = \
  test/support/expect.h \
  test/support/main.cc \
  test/support/oracle.cc test/support/oracle.h \
  test/support/trial.cc test/support/trial.h
test_libsupport_la_CPPFLAGS = $(test_cppflags) $(GTEST_CFLAGS)
gtest_ldadd = test/libsupport.la libsheaf.la $(GTEST_LIBS)

check_PROGRAMS += test/suite_test test/host_test test/simulator_test
test_suite_test_SOURCES = \
  test/suite/arguments.cc \
  test/suite/bounds.cc \
  test/suite/capture.cc \
  test/suite/executors.cc \
  test/suite/known_results.cc \
  test/suite/properties.cc \
  test/support/place.cc test/support/place.h
test_suite_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_suite_test_LDADD = $(gtest_ldadd)
test_suite_test_LDFLAGS = -no-install

test_host_test_SOURCES = test/host/footprint.cc test/host/library.cc
test_host_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_host_test_LDADD = $(gtest_ldadd)
test_host_test_LDFLAGS = -no-install

test_simulator_test_SOURCES = test/sim/simulator_test.cc
test_simulator_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_simulator_test_LDADD = $(gtest_ldadd) test/libsimulator.la
test_simulator_test_LDFLAGS = -no-install
endif
