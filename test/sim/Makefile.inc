# The simulator: its runtime, and the shipped GPU sources compiled for the host against it.
check_LTLIBRARIES += test/libsimulator.la
test_libsimulator_la_SOURCES = \
  test/sim/block.cc test/sim/block.h \
  test/sim/device.cc test/sim/device.h \
  test/sim/platform.cc test/sim/platform.h \
  test/sim/runtime.cc test/sim/runtime.h \
  test/sim/streams.cc test/sim/streams.h \
  test/sim/traffic.cc test/sim/traffic.h \
  test/sim/vendor.h
test_libsimulator_la_CPPFLAGS = $(test_cppflags)
test_libsimulator_la_LDFLAGS = -avoid-version -rpath $(abs_builddir)/test

sim_prerequisites = $(gpu_prerequisites) test/sim/block.h test/sim/device.h test/sim/platform.h \
  test/sim/runtime.h test/sim/traffic.h test/sim/vendor.h
sim_vendor = '-DSHEAF_VENDOR_HEADER="sim/vendor.h"'
sim_flags = $(DEFS) $(DEFAULT_INCLUDES) $(test_cppflags) $(CPPFLAGS) $(AM_CXXFLAGS) $(CXXFLAGS) \
  $(sim_vendor) -O1 -x c++

%.sim.lo: %.cu $(sim_prerequisites)
	@$(MKDIR_P) $(@D)
	$(call gpu_announce,SIM)$(gpu_compile) $(CXX) $(sim_flags) -c $< -o $@

sim_objects = $(gpu_sources:.cu=.sim.lo)
check_LTLIBRARIES += test/module_sim.la
test_module_sim_la_SOURCES =
nodist_EXTRA_test_module_sim_la_SOURCES = link_as.cc
test_module_sim_la_DEPENDENCIES = $(sim_objects) src/libbasics.la test/libsimulator.la
test_module_sim_la_LIBADD = $(test_module_sim_la_DEPENDENCIES)
test_module_sim_la_LDFLAGS = $(uninstalled_module_flags)

check_LTLIBRARIES += test/driver_sim.la
test_driver_sim_la_SOURCES =
nodist_EXTRA_test_driver_sim_la_SOURCES = link_as.cc
test_driver_sim_la_DEPENDENCIES = test/support/driver.sim.lo test/libsimulator.la
test_driver_sim_la_LIBADD = $(test_driver_sim_la_DEPENDENCIES)
test_driver_sim_la_LDFLAGS = $(uninstalled_module_flags)

# Empty libraries that are named as HIP runtimes are.
check_LTLIBRARIES += test/libamdhip64-own.la test/libamdhip64-other.la
test_libamdhip64_own_la_SOURCES =
nodist_EXTRA_test_libamdhip64_own_la_SOURCES = link_as.cc
test_libamdhip64_own_la_LDFLAGS = $(uninstalled_module_flags)
test_libamdhip64_other_la_SOURCES =
nodist_EXTRA_test_libamdhip64_other_la_SOURCES = link_as.cc
test_libamdhip64_other_la_LDFLAGS = $(uninstalled_module_flags)

# The same module with a planted fault: the strided kernels skip the last element of their tail.
test/planted/sheaf/kernel/loop.h: include/sheaf/kernel/loop.h
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)sed 's/item < split.items;/item + 1 < split.items;/' $< >$@

test/planted/launch_strided.lo: src/gpu/kernels/launch_strided.cu test/planted/sheaf/kernel/loop.h \
  $(sim_prerequisites)
	$(call gpu_announce,SIM)$(gpu_compile) $(CXX) -Itest/planted $(sim_flags) -O0 -c $< -o $@

if !SANITIZED
check_LTLIBRARIES += test/module_planted.la
test_module_planted_la_SOURCES =
nodist_EXTRA_test_module_planted_la_SOURCES = link_as.cc
test_module_planted_la_DEPENDENCIES = test/planted/launch_strided.lo \
  $(filter-out %/launch_strided.sim.lo,$(test_module_sim_la_DEPENDENCIES))
test_module_planted_la_LIBADD = $(test_module_planted_la_DEPENDENCIES)
test_module_planted_la_LDFLAGS = $(uninstalled_module_flags)
endif
