# The tests link this too.
noinst_LTLIBRARIES += src/libwatchdog.la
src_libwatchdog_la_SOURCES = src/tools/info/watchdog.cc src/tools/info/watchdog.h

bin_PROGRAMS += sheaf_info
sheaf_info_SOURCES = \
  src/tools/info/board.h \
  src/tools/info/cases.cc src/tools/info/cases.h \
  src/tools/info/device.cc src/tools/info/device.h \
  src/tools/info/group_test.cc src/tools/info/group_test.h \
  src/tools/info/main.c \
  src/tools/info/self_test.cc src/tools/info/self_test.h \
  src/tools/info/sum_cases.cc \
  src/tools/info/total_cases.cc
sheaf_info_LDADD = src/libwatchdog.la libsheaf.la
sheaf_info_LDFLAGS = $(call finds_library,$(bindir))

# The examples link this too.
noinst_LTLIBRARIES += src/libprogram.la
src_libprogram_la_SOURCES = src/tools/program.c src/tools/program.h

dist_man_MANS = man/sheaf_info.1 man/sheaf_run.1

if HAVE_XXHASH
bin_PROGRAMS += sheaf_shards
dist_man_MANS += man/sheaf_shards.1
sheaf_shards_SOURCES = \
  src/tools/shards/coder.c src/tools/shards/coder.h \
  src/tools/shards/format.c src/tools/shards/format.h \
  src/tools/shards/join.c src/tools/shards/join.h \
  src/tools/shards/main.c
sheaf_shards_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CPPFLAGS)
sheaf_shards_LDADD = src/libprogram.la libsheaf.la $(XXHASH_LIBS)
sheaf_shards_LDFLAGS = $(call finds_library,$(bindir))
endif
