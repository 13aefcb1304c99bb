# Parity across MPI ranks: the library, and the program on it.
mpi_cppflags = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(XXHASH_CPPFLAGS)
EXTRA_DIST += src/mpi/sheaf_mpi.map

if BUILDS_MPI
pkginclude_HEADERS += include/sheaf/sheaf_mpi.h
pkgconfig_DATA += package/sheaf-mpi.pc

lib_LTLIBRARIES += libsheaf_mpi.la
libsheaf_mpi_la_SOURCES = \
  src/collective/chunk.h src/collective/comm.h src/collective/stored_bytes.h \
  src/mpi/api.cc \
  src/mpi/arguments.h \
  src/mpi/buffer.cc src/mpi/buffer.h \
  src/mpi/exchange.cc src/mpi/exchange.h \
  src/mpi/groups.cc src/mpi/groups.h \
  src/mpi/header.cc src/mpi/header.h \
  src/mpi/holdings.cc src/mpi/holdings.h \
  src/mpi/layout.h \
  src/mpi/placement.h \
  src/mpi/search.cc src/mpi/search.h \
  src/mpi/survey.cc src/mpi/survey.h \
  src/mpi/transfer.cc src/mpi/transfer.h
libsheaf_mpi_la_CPPFLAGS = $(mpi_cppflags)
libsheaf_mpi_la_LIBADD = libsheaf.la $(XXHASH_LIBS) $(MPI_LIBS)
libsheaf_mpi_la_LDFLAGS = -version-info 1:0:1 -Wl,--version-script=$(top_srcdir)/src/mpi/sheaf_mpi.map \
  $(call finds_library,$(libdir))
EXTRA_libsheaf_mpi_la_DEPENDENCIES = src/mpi/sheaf_mpi.map

bin_PROGRAMS += sheaf_checkpoint
sheaf_checkpoint_SOURCES = \
  src/tools/checkpoint/commands.h \
  src/tools/checkpoint/descriptor.cc src/tools/checkpoint/descriptor.h \
  src/tools/checkpoint/examined.cc src/tools/checkpoint/examined.h \
  src/tools/checkpoint/files.cc src/tools/checkpoint/files.h \
  src/tools/checkpoint/folder_stream.cc src/tools/checkpoint/folder_stream.h \
  src/tools/checkpoint/job.cc src/tools/checkpoint/job.h \
  src/tools/checkpoint/main.cc \
  src/tools/checkpoint/manifest.cc src/tools/checkpoint/manifest.h \
  src/tools/checkpoint/mending.cc src/tools/checkpoint/mending.h \
  src/tools/checkpoint/names.cc src/tools/checkpoint/names.h \
  src/tools/checkpoint/parity_file.cc src/tools/checkpoint/parity_file.h \
  src/tools/checkpoint/paths.cc src/tools/checkpoint/paths.h \
  src/tools/checkpoint/protect.cc \
  src/tools/checkpoint/restore.cc \
  src/tools/checkpoint/scan.cc src/tools/checkpoint/scan.h \
  src/tools/checkpoint/sent.cc src/tools/checkpoint/sent.h \
  src/tools/checkpoint/site.cc src/tools/checkpoint/site.h \
  src/tools/checkpoint/tree.cc src/tools/checkpoint/tree.h \
  src/tools/checkpoint/verify.cc
sheaf_checkpoint_CPPFLAGS = $(mpi_cppflags)
sheaf_checkpoint_LDADD = libsheaf_mpi.la $(XXHASH_LIBS) $(MPI_LIBS)
sheaf_checkpoint_LDFLAGS = $(call finds_library,$(bindir))
endif
