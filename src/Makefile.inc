exports_map = $(top_srcdir)/src/sheaf.map
export_flags = -Wl,--version-script=$(exports_map)
EXTRA_DIST += src/sheaf.map

lib_LTLIBRARIES = libsheaf.la
libsheaf_la_SOURCES = \
  src/api/arithmetic.cc src/api/arithmetic.h \
  src/api/boundary.h \
  src/api/executor.cc \
  src/api/memory.cc \
  src/api/queries.cc \
  src/api/reduce.cc \
  src/core/backend.h \
  src/core/catalog.h \
  src/core/float_mode.h \
  src/core/message_buffer.cc \
  src/core/settings.cc src/core/settings.h \
  src/cpu/backend.cc src/cpu/backend.h \
  src/cpu/kernels.h \
  src/cpu/machine.cc src/cpu/machine.h \
  src/cpu/scalar_kernels.cc \
  src/executor/backends.cc src/executor/backends.h \
  src/executor/executor.cc src/executor/executor.h
libsheaf_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWY_CFLAGS)
libsheaf_la_LIBADD = src/liblisted.la src/libstrided.la src/liberror.la $(HWY_LIBS)
libsheaf_la_LDFLAGS = -version-info 0:0:0 $(export_flags)
EXTRA_libsheaf_la_DEPENDENCIES = $(exports_map)

# The GPU modules link this too.
noinst_LTLIBRARIES += src/liberror.la
src_liberror_la_SOURCES = src/core/error.cc src/core/error.h

# One source, compiled once per layout so that the two build in parallel.
simd_sources = src/cpu/simd_kernels.cc src/cpu/codecs-inl.h src/cpu/lanes-inl.h \
  src/cpu/loop-inl.h src/cpu/targets.h
noinst_LTLIBRARIES += src/liblisted.la src/libstrided.la
src_liblisted_la_SOURCES = $(simd_sources)
src_liblisted_la_CPPFLAGS = $(libsheaf_la_CPPFLAGS) -DSHEAF_LAYOUT=Listed
src_libstrided_la_SOURCES = $(simd_sources)
src_libstrided_la_CPPFLAGS = $(libsheaf_la_CPPFLAGS) -DSHEAF_LAYOUT=Strided

bin_PROGRAMS += sheaf_info
sheaf_info_SOURCES = src/tools/sheaf_info.c
sheaf_info_LDADD = libsheaf.la
