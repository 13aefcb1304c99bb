# The components for UCC: through their tables on a mock, and under real UCC and Open MPI.
EXTRA_DIST += test/ucc/mpi.test test/ucc/real_ucc.test test/ucc/releases.test test/ucc/sheaf_run.test

if HAVE_GTEST
check_LTLIBRARIES += test/ucc/libucc.la
test_ucc_libucc_la_SOURCES = test/ucc/mock_ucc.cc test/ucc/mock_ucc.h
test_ucc_libucc_la_CPPFLAGS = $(test_cppflags)
test_ucc_libucc_la_LDFLAGS = -version-info 1:0:0 -rpath $(abs_builddir)/test/ucc

check_PROGRAMS += test/component_test
test_component_test_SOURCES = \
  test/ucc/faults.cc \
  test/ucc/fixture.cc test/ucc/fixture.h \
  test/ucc/loaded.h \
  test/ucc/selection.cc \
  test/ucc/streams.cc \
  test/ucc/tasks.cc
test_component_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_component_test_LDADD = $(gtest_ldadd) test/ucc/libucc.la test/libsimulator.la
test_component_test_LDFLAGS = -no-install
TESTS += test/runs/components.run test/runs/simulated_components.run
endif

# A preloaded UCC would come before a sanitizer's runtime.
if !SANITIZED
TESTS += test/ucc/sheaf_run.test test/ucc/mpi.test

if HAVE_GTEST
TESTS += test/ucc/real_ucc.test test/ucc/releases.test
if HAVE_UCC
check_PROGRAMS += test/real_ucc_test
test_real_ucc_test_SOURCES = test/ucc/real_ucc.cc test/ucc/member.h
test_real_ucc_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS) $(UCC_CPPFLAGS)
test_real_ucc_test_LDADD = $(gtest_ldadd) $(UCC_LIBS)
test_real_ucc_test_LDFLAGS = -no-install
endif
endif

if HAVE_MPI
check_PROGRAMS += test/mpi_program
test_mpi_program_SOURCES = test/ucc/mpi_program.cc
test_mpi_program_CPPFLAGS = $(MPI_CPPFLAGS)
test_mpi_program_LDADD = $(MPI_LIBS)
test_mpi_program_LDFLAGS = -no-install
endif
endif
