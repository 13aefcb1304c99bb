noinst_PROGRAMS += examples/minimal examples/reduce_files examples/ring_allreduce
examples_minimal_LDADD = libsheaf.la
examples_reduce_files_SOURCES = examples/reduce_files.c examples/program.c examples/program.h
examples_reduce_files_LDADD = libsheaf.la
examples_ring_allreduce_LDADD = libsheaf.la

if HAVE_XXHASH
noinst_PROGRAMS += examples/shard_files
examples_shard_files_SOURCES = examples/shard_files.c examples/shard_format.c \
  examples/shard_format.h examples/program.c examples/program.h
examples_shard_files_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CPPFLAGS)
examples_shard_files_LDADD = libsheaf.la $(XXHASH_LIBS)
endif
