if HAVE_BENCHMARK
noinst_PROGRAMS += bench/sheaf_bench
bench_sheaf_bench_SOURCES = \
  bench/coding.cc \
  bench/executors.cc \
  bench/layouts.cc \
  bench/locked_queue.h \
  bench/main.cc \
  bench/race.cc bench/race.h \
  bench/rig.cc bench/rig.h \
  bench/suites.h \
  bench/summary.cc bench/summary.h \
  bench/ucc_peer.cc \
  test/support/oracle.cc
bench_sheaf_bench_CPPFLAGS = $(test_cppflags) $(BENCHMARK_CFLAGS) $(UCC_CPPFLAGS) $(ISAL_CPPFLAGS)
bench_sheaf_bench_LDADD = libsheaf.la $(BENCHMARK_LIBS) $(ISAL_LIBS)
# The GPU drivers are found on the run path.
bench_sheaf_bench_LDFLAGS = -no-install -Wl,-rpath,$(abs_builddir)/test/.libs
endif
