# Whole collectives under an MPI program: for each ABI, an interposer and the route that it loads.
collectivesdir = $(pkglibdir)/collectives
collectives_LTLIBRARIES =
EXTRA_DIST += src/plugins/collectives/route.map

interposer_sources = src/plugins/collectives/call.h src/plugins/collectives/interposer.c
interposer_ldflags = -module -avoid-version -shared -Wl,-z,defs
route_sources = \
  src/plugins/collectives/call.h \
  src/plugins/collectives/communicator.cc src/plugins/collectives/communicator.h \
  src/plugins/collectives/gpu_memory.cc src/plugins/collectives/gpu_memory.h \
  src/plugins/collectives/operations.cc src/plugins/collectives/operations.h \
  src/plugins/collectives/route.cc
route_libadd = src/plugins/libreport.la libsheaf.la
route_ldflags = -module -avoid-version -shared '-Wl,-rpath,$$ORIGIN/../..' \
  -Wl,--version-script=$(top_srcdir)/src/plugins/collectives/route.map

if HAVE_OPEN_MPI_HEADERS
collectives_LTLIBRARIES += libsheaf_open_mpi.la route_open_mpi.la
libsheaf_open_mpi_la_SOURCES = $(interposer_sources)
libsheaf_open_mpi_la_CPPFLAGS = $(AM_CPPFLAGS)
libsheaf_open_mpi_la_LDFLAGS = $(interposer_ldflags)
route_open_mpi_la_SOURCES = $(route_sources)
route_open_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPEN_MPI_CPPFLAGS)
route_open_mpi_la_LIBADD = $(route_libadd)
route_open_mpi_la_LDFLAGS = $(route_ldflags)
endif

if HAVE_MPICH_HEADERS
collectives_LTLIBRARIES += libsheaf_mpich.la route_mpich.la
libsheaf_mpich_la_SOURCES = $(interposer_sources)
libsheaf_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) -DSHEAF_LARGE_COUNTS
libsheaf_mpich_la_LDFLAGS = $(interposer_ldflags)
route_mpich_la_SOURCES = $(route_sources)
route_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPICH_CPPFLAGS)
route_mpich_la_LIBADD = $(route_libadd)
route_mpich_la_LDFLAGS = $(route_ldflags)
endif
