test_cppflags = $(AM_CPPFLAGS) -I$(top_srcdir)/test
# -rpath makes libtool build a shared object, though it is never installed.
uninstalled_module_flags = $(module_flags) -rpath $(abs_builddir)/test
library_copy_flags = -module -avoid-version -shared $(export_flags) -rpath $(abs_builddir)/test

# ---- An application's side of each GPU runtime, for the tests and benchmarks ----

EXTRA_DIST += test/support/driver.cu test/support/driver.h test/support/extent.h \
  test/support/operators.h
CLEANFILES += test/support/*.lo test/support/.libs/*.o
test/support/driver.cuda.lo test/support/driver.hip.lo test/support/driver.sim.lo: \
  test/support/driver.h test/support/eventually.h test/support/extent.h test/support/operators.h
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

# ---- The library again, with a model in the place of GFNI's instruction ----

if !SANITIZED
check_LTLIBRARIES += test/libgfni_model.la
test_libgfni_model_la_SOURCES = src/cpu/coding/simd.cc test/support/gfni_model.h
test_libgfni_model_la_CPPFLAGS = $(test_cppflags) $(HWY_CFLAGS) \
  '-DSHEAF_GFNI_HEADER="support/gfni_model.h"'
test_libgfni_model_la_LIBADD = $(common_libraries) src/libreduce.la
test_libgfni_model_la_LDFLAGS = $(library_copy_flags)
endif

# ---- GoogleTest programs ----

if HAVE_GTEST
check_LTLIBRARIES += test/libsupport.la
test_libsupport_la_SOURCES = \
  test/support/child.h \
  test/support/eventually.h \
  test/support/expect.h \
  test/support/main.cc \
  test/support/oracle.cc test/support/oracle.h \
  test/support/setting.h \
  test/support/stripes.cc test/support/stripes.h \
  test/support/sum_oracle.cc test/support/sum_oracle.h \
  test/support/sum_trial.cc test/support/sum_trial.h \
  test/support/tally.h \
  test/support/total_oracle.h \
  test/support/trial.cc test/support/trial.h
test_libsupport_la_CPPFLAGS = $(test_cppflags) $(GTEST_CFLAGS)
test_libsupport_la_LIBADD = src/libwatchdog.la
gtest_ldadd = test/libsupport.la libsheaf.la $(GTEST_LIBS)

check_PROGRAMS += test/suite_test test/host_test test/peers_test test/simulator_test
test_suite_test_SOURCES = \
  test/suite/arguments.cc \
  test/suite/batches.cc \
  test/suite/bounds.cc \
  test/suite/capture.cc \
  test/suite/coding.cc \
  test/suite/coding_checks.cc \
  test/suite/custom.cc \
  test/suite/executors.cc \
  test/suite/known_results.cc \
  test/suite/multiply.cc \
  test/suite/process.cc \
  test/suite/properties.cc \
  test/suite/queues.cc \
  test/suite/persistent.cc \
  test/suite/streams.cc \
  test/suite/sum.cc \
  test/suite/sum_arguments.cc \
  test/suite/sum_tiny.cc \
  test/suite/sum_values.cc \
  test/suite/total.cc \
  test/support/guarded_buffer.h \
  test/support/hold.cc test/support/hold.h \
  test/support/place.cc test/support/place.h
test_suite_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_suite_test_LDADD = $(gtest_ldadd)
test_suite_test_LDFLAGS = -no-install

test_host_test_SOURCES = test/host/library.cc test/host/footprint.cc test/host/heap.cc \
  test/host/heap.h test/host/codes.cc test/host/queue.cc test/host/registry.cc test/host/threads.cc \
  test/host/mixed_widths.cc test/host/surroundings.cc src/core/fork.cc src/cpu/simd/scratch.cc
test_host_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_host_test_LDADD = $(gtest_ldadd)
test_host_test_LDFLAGS = -no-install

test_peers_test_SOURCES = test/host/peers.cc
test_peers_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS) $(ISAL_CPPFLAGS) $(JERASURE_CPPFLAGS)
test_peers_test_LDADD = $(gtest_ldadd) $(ISAL_LIBS) $(JERASURE_LIBS)
test_peers_test_LDFLAGS = -no-install

test_simulator_test_SOURCES = test/sim/custom_test.cc test/sim/engine_test.cc \
  test/sim/fixture.h test/sim/platform_test.cc test/sim/simulator_test.cc \
  test/sim/block_test.cc test/sim/coalescing_test.cc test/sim/hazards_test.cc
test_simulator_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS) $(sim_vendor)
test_simulator_test_LDADD = $(gtest_ldadd) test/libsimulator.la
test_simulator_test_LDFLAGS = -no-install

check_PROGRAMS += test/misbehaving_test
test_misbehaving_test_SOURCES = test/support/misbehaving.cc
test_misbehaving_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_misbehaving_test_LDADD = $(gtest_ldadd)
test_misbehaving_test_LDFLAGS = -no-install

# The tests spend their time in the library and the oracle, and take longer to optimise than to run.
# Users' operators are compiled as a user would, since an optimiser could change their bits.
$(filter-out %custom.o,$(test_suite_test_OBJECTS)) $(test_host_test_OBJECTS) \
  $(test_simulator_test_OBJECTS) $(test_component_test_OBJECTS): CXXFLAGS += -O0
# Drawing inputs and running the oracle would otherwise take most of a sanitised run's time.
$(filter %oracle.lo %stripes.lo %trial.lo,$(test_libsupport_la_OBJECTS)): \
  CXXFLAGS += -O2 -fno-sanitize=all
endif

# ---- What `make check` runs. Everything reports in the Test Anything Protocol. ----

TEST_EXTENSIONS = .test .run
noinst_DATA = test/environment.sh
AM_TESTS_ENVIRONMENT = . ./test/environment.sh;
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
RUN_LOG_DRIVER = $(TEST_LOG_DRIVER)
RUN_LOG_COMPILER = $(top_srcdir)/test/scripts/run_gtest
TESTS =
EXTRA_DIST += test/consumer test/host/cuda_conversions.cc test/isal test/machine_code test/scripts

# A run is only a name, which run_gtest turns into a program and its settings.
test/runs/%.run:
	@$(MKDIR_P) $(@D) && touch $@

if HAVE_GTEST
TESTS += test/runs/sim_persistent.run test/runs/sim_thread.run test/runs/sim_direct.run \
  test/runs/simulator.run test/runs/cpu.run test/runs/host.run \
  test/runs/scalar.run test/runs/streaming.run test/runs/cuda.run test/runs/hip.run \
  test/runs/one_queue.run test/runs/rocm.run \
  test/runs/sse4.run test/runs/avx2.run test/runs/avx512.run test/runs/neon.run
if !SANITIZED
TESTS += test/runs/large.run test/runs/peers.run test/runs/sse4_streaming.run test/runs/avx2_streaming.run \
  test/runs/no_gfni.run test/runs/avx2_no_gfni.run test/runs/gfni_model.run \
  test/runs/stack_no_gfni.run \
  test/runs/lazy_loading.run test/runs/two_queues.run test/runs/rocm_coarse.run test/runs/rocm_refusing.run \
  test/scripts/planted_fault.test test/scripts/watchdog.test
endif
endif

TESTS += test/scripts/examples.test test/scripts/shards.test test/scripts/settings.test
if !SANITIZED
TESTS += test/scripts/self_test.test test/scripts/quickstart.test
TESTS += test/isal/drop_in.test test/scripts/processors.test test/scripts/neon.test
TESTS += test/scripts/ucx_allreduce.test test/scripts/conjugate_gradients.test test/scripts/gpu_examples.test \
  test/machine_code/templates.test test/scripts/cuda_conversions.test
TESTS += test/scripts/install.test test/scripts/rules.test test/scripts/configure.test \
  test/machine_code/cuda.test test/machine_code/hip.test
endif

# Installing relinks some libraries, so it waits for all that links them.
if !SANITIZED
check_SCRIPTS = stage/log
stage/log: $(bin_PROGRAMS) $(LTLIBRARIES) $(HEADERS) $(DATA) $(MANS) $(check_PROGRAMS) \
  $(check_LTLIBRARIES) $(check_DATA)
	@$(MAKE) stage
endif

clean-local:
	rm -rf stage test/planted test/runs
