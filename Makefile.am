ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/include -I$(top_srcdir)/src
AM_CFLAGS = -std=c99 -pedantic $(WARNINGS) $(SANITIZE) -pthread
# A fused multiply-add would change the bits of a result.
AM_CXXFLAGS = -std=c++17 $(WARNINGS) $(SANITIZE) -pthread -ffp-contract=off -fvisibility=hidden \
  -fvisibility-inlines-hidden

dist_doc_DATA = CHANGELOG.md LICENSE README.md

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = docs python scripts

include package/Makefile.inc
include include/Makefile.inc
include src/Makefile.inc
include src/gpu/Makefile.inc
include src/plugins/Makefile.inc
include src/plugins/isal/Makefile.inc
include src/plugins/ucc/Makefile.inc
include src/tools/run/Makefile.inc
include src/checkpoint/Makefile.inc
include examples/Makefile.inc
include test/Makefile.inc
include test/fuzz/Makefile.inc
include test/mpi/Makefile.inc
include test/open_mpi/Makefile.inc
include test/trace/Makefile.inc
include test/ucc/Makefile.inc
include bench/Makefile.inc
include test/kit/Makefile.inc
