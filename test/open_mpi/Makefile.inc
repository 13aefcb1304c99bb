# The `op` component, under real Open MPI. Each test builds its programs with that Open MPI's compilers.
EXTRA_DIST += $(addprefix test/open_mpi/,collectives.c configured.test debian.test jobs.sh layout.cc \
  operators.F90 operators.cc)
if !SANITIZED
TESTS += test/open_mpi/configured.test test/open_mpi/debian.test
endif
