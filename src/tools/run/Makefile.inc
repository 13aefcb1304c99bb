# It finds the libraries relative to itself, so that an install can be moved.
bin_PROGRAMS += sheaf_run
sheaf_run_SOURCES = \
  src/tools/run/find_mpi.cc src/tools/run/find_mpi.h \
  src/tools/run/find_ucc.cc src/tools/run/find_ucc.h \
  src/tools/run/main.cc \
  src/tools/run/mpich.cc src/tools/run/mpich.h \
  src/tools/run/open_mpi.cc src/tools/run/open_mpi.h \
  src/tools/run/overlay.cc src/tools/run/overlay.h \
  src/tools/run/own_files.cc src/tools/run/own_files.h \
  src/tools/run/preload.cc src/tools/run/preload.h \
  src/tools/run/watcher.cc src/tools/run/watcher.h \
  src/tools/run/system.cc src/tools/run/system.h
sheaf_run_CPPFLAGS = $(AM_CPPFLAGS) '-DSHEAF_BINDIR="$(bindir)"' '-DSHEAF_LIBDIR="$(libdir)"'
sheaf_run_LDADD = src/plugins/libreport.la

component_LTLIBRARIES += libsheaf_restore.la
libsheaf_restore_la_SOURCES = src/tools/run/restore.c src/tools/run/restore.h
libsheaf_restore_la_LDFLAGS = -module -avoid-version -shared
