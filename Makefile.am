ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/include -I$(top_srcdir)/src
AM_CFLAGS = -std=c99 -pedantic $(WARNINGS) $(SANITIZE) -pthread
# A fused multiply-add would change the bits of a result.
AM_CXXFLAGS = -std=c++17 $(WARNINGS) $(SANITIZE) -pthread -ffp-contract=off -fvisibility=hidden \
  -fvisibility-inlines-hidden

# With --enable-static, only libsheaf gets an archive. It holds the objects of the shared library.
AM_LIBTOOLFLAGS = --tag=disable-static

dist_doc_DATA = CHANGELOG.md LICENSE README.md
manualdir = $(docdir)/docs
dist_manual_DATA = docs/api.md docs/architecture.md docs/building.md docs/checkpoints.md \
  docs/custom-operators.md docs/erasure-coding.md docs/executors.md \
  docs/fused-sum.md docs/gpu.md docs/groups.md docs/isal.md docs/mpi.md \
  docs/parity-format.md docs/performance.md docs/programs.md \
  docs/python.md docs/pytorch.md docs/reductions.md docs/settings.md docs/shards.md \
  docs/streams.md docs/testing.md docs/totals.md docs/tracing.md docs/ucc.md
plotsdir = $(manualdir)/plots
dist_plots_DATA = docs/plots/isal.png docs/plots/layouts.png docs/plots/mpi.png docs/plots/ucc.png

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = python scripts

include package/Makefile.inc
include include/Makefile.inc
include src/Makefile.inc
include src/gpu/Makefile.inc
include src/fortran/Makefile.inc
include src/plugins/Makefile.inc
include src/plugins/collectives/Makefile.inc
include src/plugins/isal/Makefile.inc
include src/plugins/ucc/Makefile.inc
include src/tools/Makefile.inc
include src/tools/run/Makefile.inc
include src/checkpoint/Makefile.inc
include examples/Makefile.inc
include test/Makefile.inc
include test/collectives/Makefile.inc
include test/fuzz/Makefile.inc
include test/group/Makefile.inc
include test/mpi/Makefile.inc
include test/open_mpi/Makefile.inc
include test/trace/Makefile.inc
include test/ucc/Makefile.inc
include bench/Makefile.inc
include test/kit/Makefile.inc
