noinst_PROGRAMS += examples/minimal examples/erasure_code examples/fused_sums examples/reduce_files \
  examples/group_allreduce examples/ring_allreduce
examples_group_allreduce_LDADD = libsheaf.la
examples_minimal_LDADD = libsheaf.la
examples_erasure_code_LDADD = libsheaf.la
examples_fused_sums_LDADD = src/libprogram.la libsheaf.la -lm
examples_reduce_files_LDADD = src/libprogram.la libsheaf.la
examples_ring_allreduce_LDADD = libsheaf.la

if HAVE_MPI
noinst_PROGRAMS += examples/conjugate_gradients
examples_conjugate_gradients_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_conjugate_gradients_LDADD = libsheaf.la $(MPI_LIBS)
endif

if HAVE_UCX
noinst_PROGRAMS += examples/ucx_allreduce/ucx_allreduce
examples_ucx_allreduce_ucx_allreduce_SOURCES = \
  examples/ucx_allreduce/fabric.c examples/ucx_allreduce/fabric.h \
  examples/ucx_allreduce/group.c examples/ucx_allreduce/group.h \
  examples/ucx_allreduce/launcher.c examples/ucx_allreduce/launcher.h \
  examples/ucx_allreduce/main.c
examples_ucx_allreduce_ucx_allreduce_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CPPFLAGS)
examples_ucx_allreduce_ucx_allreduce_LDADD = src/libprogram.la libsheaf.la $(UCX_LIBS)
endif

# These are built against an install.
EXTRA_DIST += examples/gpu_average.cu examples/cuda_to_hip.sed
EXTRA_DIST += examples/custom_operator/Makefile examples/custom_operator/argmax.h \
  examples/custom_operator/by_extern.cc examples/custom_operator/by_template.cc \
  examples/custom_operator/definition.cc examples/custom_operator/main.c \
  examples/custom_operator/rule.h
