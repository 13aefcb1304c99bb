exports_map = $(top_srcdir)/src/exports.map
export_flags = -Wl,--version-script=$(exports_map)
EXTRA_DIST += src/exports.map

# The GPU modules include these too.
core_headers = src/core/backend.h \
  src/core/backoff.h \
  src/core/batch.h \
  src/core/cancellation.h \
  src/core/counters.h \
  src/core/custom.h \
  src/core/engine.h \
  src/core/error.h \
  src/core/formats.h src/core/formats-inl.h \
  src/core/hip_runtimes.h \
  src/core/range.h \
  src/core/scalar_formats.h \
  src/core/settings.h \
  src/core/task.h \
  src/core/total.h \
  src/core/work_queue.h \
  src/erasure/galois.h \
  src/erasure/plan.h \
  src/erasure/verdicts.h \
  src/trace/annotate.h \
  src/trace/trace.h

# All but the SIMD coding kernels, which the tests build again with a model of GFNI, and the reduce
# calls, which the benchmarks build again without tracing.
noinst_LTLIBRARIES += src/libmost.la
src_libmost_la_SOURCES = $(core_headers) \
  src/api/arithmetic.cc src/api/arithmetic.h \
  src/api/batch.cc \
  src/api/boundary.h \
  src/api/code.cc \
  src/api/coding.cc \
  src/api/custom.cc src/api/custom.h \
  src/api/describe.cc src/api/describe.h \
  src/api/executor.cc \
  src/api/group.cc \
  src/api/memory.cc \
  src/api/multiply.cc \
  src/api/queries.cc \
  src/api/ranges.h \
  src/api/shards.cc src/api/shards.h \
  src/api/short_sum.h \
  src/api/streams.cc \
  src/api/sum.cc \
  src/api/total.cc \
  src/api/traced.h \
  src/core/catalog.h \
  src/core/custom.cc \
  src/core/descriptors.h \
  src/core/float_mode.h \
  src/core/message_buffer.cc \
  src/core/fork.cc src/core/fork.h \
  src/core/once.h \
  src/core/overlap.h \
  src/core/struct_size.h \
  src/core/threads.cc src/core/threads.h \
  src/cpu/coding/kernels.h \
  src/cpu/coding/loop-inl.h \
  src/cpu/coding/multipliers.h \
  src/cpu/coding/plan_tables.cc src/cpu/coding/plan_tables.h \
  src/cpu/coding/scalar.cc \
  src/cpu/coding/short-inl.h \
  src/cpu/coding/steps-inl.h \
  src/cpu/coding/verdicts-inl.h \
  src/cpu/reduce/kernels.h \
  src/cpu/reduce/mixed_widths.h \
  src/cpu/reduce/scalar.cc \
  src/cpu/runtime/backend.cc src/cpu/runtime/backend.h \
  src/cpu/runtime/coding.cc src/cpu/runtime/coding.h \
  src/cpu/runtime/custom.cc src/cpu/runtime/custom.h \
  src/cpu/runtime/direct_queue.cc src/cpu/runtime/direct_queue.h \
  src/cpu/runtime/engine.cc src/cpu/runtime/engine.h \
  src/cpu/runtime/machine.cc src/cpu/runtime/machine.h \
  src/cpu/runtime/sum.cc src/cpu/runtime/sum.h \
  src/cpu/runtime/workers.cc src/cpu/runtime/workers.h \
  src/cpu/simd/scratch.cc src/cpu/simd/scratch.h \
  src/cpu/simd/traffic.h \
  src/cpu/sum/kernels.h \
  src/cpu/sum/scalar.cc \
  src/cpu/total/add.cc src/cpu/total/add.h \
  src/cpu/total/bins.h \
  src/cpu/total/kernels.h \
  src/cpu/total/round.cc src/cpu/total/round.h \
  src/cpu/total/scalar.cc \
  src/erasure/code.cc src/erasure/code.h \
  src/erasure/field.h \
  src/erasure/matrices.cc src/erasure/matrices.h \
  src/erasure/planning.cc src/erasure/planning.h \
  src/executor/backends.cc src/executor/backends.h \
  src/executor/bounded_queue.h \
  src/executor/executor.cc src/executor/executor.h \
  src/executor/executor_thread.cc src/executor/executor_thread.h \
  src/executor/failure.h \
  src/executor/process.cc src/executor/process.h \
  src/executor/thread_queue.cc src/executor/thread_queue.h \
  src/group/channel.cc src/group/channel.h \
  src/group/flags.h \
  src/group/join.cc \
  src/group/layout.h \
  src/group/memory.cc src/group/memory.h \
  src/group/schedules.h \
  src/group/signature.cc src/group/signature.h
src_libmost_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWY_CFLAGS) $(NVTX_CPPFLAGS) $(COVERAGE)
backends_object = src/executor/libmost_la-backends.lo
$(backends_object): AM_CPPFLAGS += '-DSHEAF_LIBDIR="$(libdir)"'
$(backends_object): Makefile
if TRACING
src_libmost_la_SOURCES += \
  src/api/traced.cc \
  src/trace/trace.cc \
  src/trace/file.cc src/trace/file.h \
  src/trace/tools.cc src/trace/tools.h
endif

noinst_LTLIBRARIES += src/libcoding.la src/libreduce.la
src_libcoding_la_SOURCES = src/cpu/coding/simd.cc src/cpu/coding/gfni.h
src_libcoding_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWY_CFLAGS)
src_libreduce_la_SOURCES = src/api/reduce.cc
src_libreduce_la_CPPFLAGS = $(AM_CPPFLAGS) $(COVERAGE)
common_libraries = src/liblisted.la src/libstrided.la src/libsum.la src/libmost.la src/libbasics.la

lib_LTLIBRARIES = libsheaf.la
libsheaf_la_SOURCES =
libsheaf_la_LIBTOOLFLAGS =
nodist_EXTRA_libsheaf_la_SOURCES = link_as.cc
libsheaf_la_LIBADD = $(common_libraries) src/libcoding.la src/libreduce.la
# The library stays after a dlclose, since an executor's threads may still be in it. Its
# calls are bound at load, since binding one later takes kilobytes of the caller's stack.
libsheaf_la_LDFLAGS = $(LIBRARY_VERSION) $(export_flags) -Wl,-z,nodelete -Wl,-z,now
EXTRA_libsheaf_la_DEPENDENCIES = $(exports_map)

# The GPU modules link this too.
noinst_LTLIBRARIES += src/libbasics.la
src_libbasics_la_SOURCES = src/core/error.cc src/core/hip_runtimes.cc src/core/settings.cc

# One source, compiled once per layout so that the two build in parallel.
simd_sources = src/cpu/reduce/simd.cc src/cpu/reduce/loop-inl.h src/cpu/simd/arithmetic-inl.h \
  src/cpu/simd/conversions-inl.h src/cpu/simd/lanes-inl.h src/cpu/simd/narrow_floats-inl.h src/cpu/simd/targets.h
noinst_LTLIBRARIES += src/liblisted.la src/libstrided.la
src_liblisted_la_SOURCES = $(simd_sources)
src_liblisted_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWY_CFLAGS) -DSHEAF_LAYOUT=Listed
src_libstrided_la_SOURCES = $(simd_sources)
src_libstrided_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWY_CFLAGS) -DSHEAF_LAYOUT=Strided

noinst_LTLIBRARIES += src/libsum.la
src_libsum_la_SOURCES = src/cpu/sum/simd.cc src/cpu/sum/formats-inl.h src/cpu/sum/lifted-inl.h \
  src/cpu/sum/loops-inl.h src/cpu/total/simd.cc src/cpu/total/loops-inl.h
src_libsum_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWY_CFLAGS)

# An optimiser takes ten times as long over the SIMD kernels once a sanitizer has instrumented them.
if SANITIZED
$(src_libcoding_la_OBJECTS) $(src_liblisted_la_OBJECTS) $(src_libstrided_la_OBJECTS) \
  $(src_libsum_la_OBJECTS): CXXFLAGS += -O0
endif
