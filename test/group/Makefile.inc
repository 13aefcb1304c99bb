if HAVE_GTEST
check_PROGRAMS += test/group_test
test_group_test_SOURCES = \
  test/group/failures.cc \
  test/group/model.cc \
  test/group/process.cc \
  test/group/ranks.h \
  test/group/results.cc \
  test/group/traffic.cc
test_group_test_CPPFLAGS = $(test_libsupport_la_CPPFLAGS)
test_group_test_LDADD = $(gtest_ldadd)
test_group_test_LDFLAGS = -no-install
$(filter %failures.o %process.o,$(test_group_test_OBJECTS)): CXXFLAGS += -O0
TESTS += test/runs/group.run
endif
