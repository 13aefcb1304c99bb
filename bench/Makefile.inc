if HAVE_BENCHMARK
noinst_PROGRAMS += bench/sheaf_bench
bench_sheaf_bench_SOURCES = \
  bench/coding.cc \
  bench/custom.cc \
  bench/executors.cc \
  bench/isal.cc \
  bench/layouts.cc \
  bench/locked_queue.h \
  bench/main.cc \
  bench/mpi_peer.cc \
  bench/race.cc bench/race.h \
  bench/rig.cc bench/rig.h \
  bench/scaling.cc \
  bench/suites.h \
  bench/sum.cc \
  bench/summary.cc bench/summary.h \
  bench/sweep.cc bench/variants.h \
  bench/total.cc \
  test/support/oracle.cc
bench_sheaf_bench_CPPFLAGS = $(test_cppflags) $(BENCHMARK_CFLAGS) $(UCC_CPPFLAGS) $(ISAL_CPPFLAGS)
bench_sheaf_bench_LDADD = libsheaf.la $(BENCHMARK_LIBS) $(ISAL_LIBS)
# The GPU drivers and the drop-in for ISA-L are found on the run path.
bench_sheaf_bench_LDFLAGS = -no-install -Wl,-rpath,$(abs_builddir)/test/.libs -Wl,-rpath,$(abs_builddir)/.libs

# The library again, with tracing left out of the reduce calls. It lies beside the drivers.
noinst_LTLIBRARIES += test/untraced.la
test_untraced_la_SOURCES = src/api/reduce.cc
test_untraced_la_CPPFLAGS = $(AM_CPPFLAGS) -DSHEAF_NO_TRACING
test_untraced_la_LIBADD = $(common_libraries) src/libcoding.la
test_untraced_la_LDFLAGS = $(library_copy_flags)

if HAVE_MPI
noinst_LTLIBRARIES += test/mpi_module.la
test_mpi_module_la_SOURCES = bench/mpi_module.cc
test_mpi_module_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
test_mpi_module_la_LIBADD = $(MPI_LIBS)
test_mpi_module_la_LDFLAGS = $(uninstalled_module_flags)
endif

if HAVE_CUDA
noinst_LTLIBRARIES += test/variants_cuda.la
test_variants_cuda_la_SOURCES =
nodist_EXTRA_test_variants_cuda_la_SOURCES = link_as.cc
test_variants_cuda_la_DEPENDENCIES = bench/variants.cuda.lo
test_variants_cuda_la_LIBADD = $(test_variants_cuda_la_DEPENDENCIES) $(CUDA_LIBS)
test_variants_cuda_la_LDFLAGS = $(uninstalled_module_flags)
endif

if HAVE_HIP
noinst_LTLIBRARIES += test/variants_hip.la
test_variants_hip_la_SOURCES =
nodist_EXTRA_test_variants_hip_la_SOURCES = link_as.cc
test_variants_hip_la_DEPENDENCIES = bench/variants.hip.lo
test_variants_hip_la_LIBADD = $(test_variants_hip_la_DEPENDENCIES) $(HIP_LIBS)
test_variants_hip_la_LDFLAGS = $(uninstalled_module_flags)
endif

# So that the tests can go through the sweep.
if !SANITIZED
check_LTLIBRARIES += test/variants_sim.la
test_variants_sim_la_SOURCES =
nodist_EXTRA_test_variants_sim_la_SOURCES = link_as.cc
test_variants_sim_la_DEPENDENCIES = bench/variants.sim.lo test/libsimulator.la
test_variants_sim_la_LIBADD = $(test_variants_sim_la_DEPENDENCIES)
test_variants_sim_la_LDFLAGS = $(uninstalled_module_flags)
endif

if HAVE_UCC
bench_sheaf_bench_SOURCES += bench/stock_ucc.cc bench/stock_ucc.h bench/ucc_peer.cc \
  bench/ucc_tables.h
bench_sheaf_bench_CPPFLAGS += '-DSHEAF_UCC_LIBDIR="$(UCC_LIBDIR)"'
endif
endif

CLEANFILES += bench/*.lo bench/.libs/*.o
bench/variants.cuda.lo bench/variants.hip.lo bench/variants.sim.lo: bench/variants.h
bench/variants.cuda.lo: gpu_flags += $(NCCL_FLAGS)

EXTRA_DIST += bench/collectives bench/open_mpi bench/open_mpi_calls.c bench/pyeclib bench/report bench/variants.cu
if HAVE_UCC
if HAVE_MPI
noinst_PROGRAMS += bench/allreduce
bench_allreduce_SOURCES = bench/allreduce.cc
bench_allreduce_CPPFLAGS = $(test_cppflags) $(MPI_CPPFLAGS) $(UCC_CPPFLAGS)
bench_allreduce_LDADD = $(MPI_LIBS) $(UCC_LIBS)
endif
endif

EXTRA_DIST += bench/checkpoints bench/checkpoint_folders
if BUILDS_MPI
noinst_PROGRAMS += bench/parity
bench_parity_SOURCES = bench/parity.cc
bench_parity_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
bench_parity_LDADD = libsheaf_mpi.la $(MPI_LIBS)
bench_parity_LDFLAGS = -export-dynamic
endif

noinst_PROGRAMS += bench/group
bench_group_SOURCES = bench/group.cc
bench_group_LDADD = src/libwatchdog.la libsheaf.la

if HAVE_MPI
noinst_PROGRAMS += bench/mpi_collectives
bench_mpi_collectives_SOURCES = bench/mpi_collectives.cc
bench_mpi_collectives_CPPFLAGS = $(MPI_CPPFLAGS)
bench_mpi_collectives_LDADD = $(MPI_LIBS)
endif
