noinst_PROGRAMS += examples/minimal examples/reduce_files examples/ring_allreduce
examples_minimal_LDADD = libsheaf.la
examples_reduce_files_SOURCES = examples/reduce_files.c examples/program.c examples/program.h
examples_reduce_files_LDADD = libsheaf.la
examples_ring_allreduce_LDADD = libsheaf.la
