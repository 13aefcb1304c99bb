if HAVE_BENCHMARK
noinst_PROGRAMS += bench/sheaf_bench
bench_sheaf_bench_SOURCES = \
  bench/coding.cc \
  bench/custom.cc \
  bench/executors.cc \
  bench/layouts.cc \
  bench/locked_queue.h \
  bench/main.cc \
  bench/race.cc bench/race.h \
  bench/rig.cc bench/rig.h \
  bench/suites.h \
  bench/summary.cc bench/summary.h \
  test/support/oracle.cc
bench_sheaf_bench_CPPFLAGS = $(test_cppflags) $(BENCHMARK_CFLAGS) $(UCC_CPPFLAGS) $(ISAL_CPPFLAGS)
bench_sheaf_bench_LDADD = libsheaf.la $(BENCHMARK_LIBS) $(ISAL_LIBS)
# The GPU drivers are found on the run path.
bench_sheaf_bench_LDFLAGS = -no-install -Wl,-rpath,$(abs_builddir)/test/.libs

# The library again, with tracing left out of the reduce calls. It lies beside the drivers.
noinst_LTLIBRARIES += test/untraced.la
test_untraced_la_SOURCES = src/api/reduce.cc
test_untraced_la_CPPFLAGS = $(AM_CPPFLAGS) -DSHEAF_NO_TRACING
test_untraced_la_LIBADD = $(common_libraries) src/libcoding.la $(HWY_LIBS)
test_untraced_la_LDFLAGS = $(uninstalled_module_flags)

if HAVE_UCC
bench_sheaf_bench_SOURCES += bench/stock_ucc.cc bench/stock_ucc.h bench/ucc_peer.cc \
  bench/ucc_tables.h
bench_sheaf_bench_CPPFLAGS += '-DSHEAF_UCC_LIBDIR="$(UCC_LIBDIR)"'
endif
endif

EXTRA_DIST += bench/collectives
if HAVE_UCC
if HAVE_MPI
noinst_PROGRAMS += bench/allreduce
bench_allreduce_SOURCES = bench/allreduce.cc
bench_allreduce_CPPFLAGS = $(test_cppflags) $(MPI_CPPFLAGS) $(UCC_CPPFLAGS)
bench_allreduce_LDADD = $(MPI_LIBS) $(UCC_LIBS)
endif
endif

EXTRA_DIST += bench/checkpoints
if BUILDS_MPI
noinst_PROGRAMS += bench/parity
bench_parity_SOURCES = bench/parity.cc
bench_parity_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
bench_parity_LDADD = libsheaf_mpi.la $(MPI_LIBS)
bench_parity_LDFLAGS = -export-dynamic
endif
