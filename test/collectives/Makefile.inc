# Whole collectives under real MPIs. Each test builds its programs with that MPI's compilers.
collectives_tests = test/collectives/configured.test test/collectives/debian.test \
  test/collectives/later_mpich.test test/collectives/mpich.test
EXTRA_DIST += $(collectives_tests) $(addprefix test/collectives/,in_place.F90 jobs.sh pairs.cc \
  profiler.c situations.c)
if !SANITIZED
TESTS += $(collectives_tests)
endif
