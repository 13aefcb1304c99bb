# The drop-in for ISA-L, which needs none to build. It is preloaded into any program, so it links only
# the C library: no C++ runtime, and no symbol versions, which would not match those of its callers.
isal_dropindir = $(pkglibdir)/isal
isal_dropin_LTLIBRARIES = libsheaf_isal.la
libsheaf_isal_la_SOURCES = \
  src/plugins/isal/calls.h \
  src/plugins/isal/coding.cc \
  src/plugins/isal/library.cc src/plugins/isal/library.h \
  src/plugins/isal/loader.h \
  src/plugins/isal/preload.cc \
  src/plugins/isal/raid.cc \
  src/plugins/isal/setup_lock.h \
  src/plugins/isal/signal_stack.h \
  src/plugins/isal/tables.cc src/plugins/isal/tables.h \
  src/plugins/isal/takeover.cc src/plugins/isal/takeover.h \
  src/plugins/isal/trial.h \
  src/plugins/report.cc
libsheaf_isal_la_CXXFLAGS = $(AM_CXXFLAGS) -fno-exceptions -fno-sanitize=all
libsheaf_isal_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,defs -Wl,-z,now -Wl,-z,nodelete \
  -Wl,-Bsymbolic-functions '-Wl,-rpath,$$ORIGIN:$$ORIGIN/../..'
libsheaf_isal_la_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC $(AM_LIBTOOLFLAGS) --mode=link $(CC) $(CFLAGS) \
  $(libsheaf_isal_la_LDFLAGS) $(LDFLAGS) -o $@
$(filter %preload.lo,$(libsheaf_isal_la_OBJECTS)): override CXXFLAGS += -O2
