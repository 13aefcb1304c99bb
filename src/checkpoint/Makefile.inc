# Parity across MPI ranks: the library for programs' buffers, and the program for files.
mpi_cppflags = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(XXHASH_CPPFLAGS)

if BUILDS_MPI
pkginclude_HEADERS += include/sheaf/sheaf_mpi.h
pkgconfig_DATA += package/sheaf-mpi.pc

noinst_LTLIBRARIES += src/libparity.la
src_libparity_la_SOURCES = \
  src/checkpoint/parity/chunk.h \
  src/checkpoint/parity/comm.h \
  src/checkpoint/parity/exchange.cc src/checkpoint/parity/exchange.h \
  src/checkpoint/parity/groups.cc src/checkpoint/parity/groups.h \
  src/checkpoint/parity/header.cc src/checkpoint/parity/header.h \
  src/checkpoint/parity/holdings.cc src/checkpoint/parity/holdings.h \
  src/checkpoint/parity/layout.h \
  src/checkpoint/parity/placement.cc src/checkpoint/parity/placement.h \
  src/checkpoint/parity/search.cc src/checkpoint/parity/search.h \
  src/checkpoint/parity/stored_bytes.h \
  src/checkpoint/parity/stream.cc src/checkpoint/parity/stream.h \
  src/checkpoint/parity/survey.cc src/checkpoint/parity/survey.h \
  src/checkpoint/parity/transfer.cc src/checkpoint/parity/transfer.h
src_libparity_la_CPPFLAGS = $(mpi_cppflags)
parity_libs = src/libparity.la libsheaf.la

lib_LTLIBRARIES += libsheaf_mpi.la
libsheaf_mpi_la_SOURCES = src/checkpoint/parity/api.cc src/checkpoint/parity/arguments.h \
  src/checkpoint/parity/buffer.h
libsheaf_mpi_la_CPPFLAGS = $(mpi_cppflags)
libsheaf_mpi_la_LIBADD = $(parity_libs) $(XXHASH_LIBS) $(MPI_LIBS)
libsheaf_mpi_la_LDFLAGS = $(LIBRARY_VERSION) $(export_flags) $(call finds_library,$(libdir))
EXTRA_libsheaf_mpi_la_DEPENDENCIES = $(exports_map)

bin_PROGRAMS += sheaf_checkpoint
dist_man_MANS += man/sheaf_checkpoint.1
sheaf_checkpoint_SOURCES = \
  src/checkpoint/files/access.cc src/checkpoint/files/access.h \
  src/checkpoint/files/contents.cc src/checkpoint/files/contents.h \
  src/checkpoint/files/descriptor.cc src/checkpoint/files/descriptor.h \
  src/checkpoint/files/manifest.cc src/checkpoint/files/manifest.h \
  src/checkpoint/files/mending.cc src/checkpoint/files/mending.h \
  src/checkpoint/files/parity_file.cc src/checkpoint/files/parity_file.h \
  src/checkpoint/files/paths.cc src/checkpoint/files/paths.h \
  src/checkpoint/files/patterns.cc src/checkpoint/files/patterns.h \
  src/checkpoint/files/scan.cc src/checkpoint/files/scan.h \
  src/checkpoint/files/staging.cc src/checkpoint/files/staging.h \
  src/checkpoint/files/tree.cc src/checkpoint/files/tree.h \
  src/checkpoint/files/ways.cc src/checkpoint/files/ways.h \
  src/checkpoint/moves/discovery.cc src/checkpoint/moves/discovery.h \
  src/checkpoint/moves/examined.cc src/checkpoint/moves/examined.h \
  src/checkpoint/moves/names.cc src/checkpoint/moves/names.h \
  src/checkpoint/moves/site.cc src/checkpoint/moves/site.h \
  src/checkpoint/moves/spares.cc src/checkpoint/moves/spares.h \
  src/checkpoint/commands/commands.h \
  src/checkpoint/commands/job.cc src/checkpoint/commands/job.h \
  src/checkpoint/commands/protect.cc \
  src/checkpoint/commands/rebuilding.cc src/checkpoint/commands/rebuilding.h \
  src/checkpoint/commands/report.cc src/checkpoint/commands/report.h \
  src/checkpoint/commands/restore.cc \
  src/checkpoint/commands/source.cc src/checkpoint/commands/source.h \
  src/checkpoint/commands/verify.cc \
  src/tools/checkpoint/main.cc
sheaf_checkpoint_CPPFLAGS = $(mpi_cppflags)
sheaf_checkpoint_LDADD = $(parity_libs) $(XXHASH_LIBS) $(MPI_LIBS)
sheaf_checkpoint_LDFLAGS = $(call finds_library,$(bindir))
endif
