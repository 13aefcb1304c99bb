EXTRA_DIST += test/mpi/checkpoint.sh test/mpi/checkpoint.test test/mpi/faults.test \
  test/mpi/file_systems.test test/mpi/folders.test test/mpi/format1 test/mpi/format2.tar \
  test/mpi/format3.tar.gz test/mpi/access.test test/mpi/sets.test \
  test/mpi/library.test test/mpi/moves.sh test/mpi/moves.test test/mpi/moves_killed.test \
  test/mpi/mpich.test test/mpi/session.c

if HAVE_GTEST
if HAVE_XXHASH
check_PROGRAMS += test/format_test
test_format_test_SOURCES = test/mpi/format.cc test/mpi/manifest.cc src/checkpoint/parity/header.cc src/checkpoint/parity/placement.cc \
  src/checkpoint/files/manifest.cc
test_format_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS) $(XXHASH_CPPFLAGS)
test_format_test_LDADD = $(gtest_ldadd) $(XXHASH_LIBS)
test_format_test_LDFLAGS = -no-install
TESTS += test/runs/format.run
endif

if BUILDS_MPI
check_PROGRAMS += test/parity_test
test_parity_test_SOURCES = test/mpi/library.cc
test_parity_test_CPPFLAGS = $(test_format_test_CPPFLAGS) $(MPI_CPPFLAGS)
test_parity_test_LDADD = libsheaf_mpi.la $(test_format_test_LDADD) $(MPI_LIBS)
test_parity_test_LDFLAGS = -no-install
TESTS += test/mpi/library.test
endif
endif

if BUILDS_MPI
if !SANITIZED
check_LTLIBRARIES += test/checkpoint_fault.la
test_checkpoint_fault_la_SOURCES = test/mpi/fault.c
test_checkpoint_fault_la_LDFLAGS = -module -avoid-version -shared -rpath $(abs_builddir)/test
TESTS += test/mpi/faults.test test/mpi/checkpoint.test test/mpi/file_systems.test test/mpi/mpich.test \
  test/mpi/folders.test test/mpi/moves.test test/mpi/moves_killed.test test/mpi/sets.test test/mpi/access.test
endif
endif
