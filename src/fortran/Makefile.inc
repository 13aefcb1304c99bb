# A compiled module suits only the compiler that made it, so its source is installed too.
fortrandir = $(pkgincludedir)
dist_fortran_DATA = src/fortran/sheaf.f90 src/fortran/sheaf_packed.inc

if HAVE_FORTRAN
lib_LTLIBRARIES += libsheaf_fortran.la
libsheaf_fortran_la_SOURCES = src/fortran/sheaf.f90
libsheaf_fortran_la_LIBADD = libsheaf.la
libsheaf_fortran_la_LDFLAGS = $(LIBRARY_VERSION) $(call finds_library,$(libdir))
pkgconfig_DATA += package/sheaf-fortran.pc
fortran_DATA = sheaf.mod
src/fortran/sheaf.lo: src/fortran/sheaf_packed.inc
sheaf.mod: src/fortran/sheaf.lo ;
CLEANFILES += sheaf.mod
endif
