# SHEAF_MPI_INCLUDES(FLAGS): prints the preprocessor's part of a compiler wrapper's flags.
AC_DEFUN([SHEAF_MPI_INCLUDES], [echo -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX \
  $(printf '%s\n' $1 | sed -n '\|^-I/usr/include$|d; s/^-I/-isystem /p')])

# Finds an MPI by asking its compiler wrapper. Sets mpi_summary, MPI_CPPFLAGS, MPI_LIBS, MPIRUN and
# the conditional HAVE_MPI.
AC_DEFUN([SHEAF_CHECK_MPI], [
  AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi@<:@=PREFIX@:>@], [require MPI, or with --without-mpi skip what uses it
      @<:@used if mpicc is found@:>@])], [], [with_mpi=auto])
  AC_ARG_VAR([MPICC], [MPI's compiler wrapper, which is only asked for its flags])
  AC_ARG_VAR([MPIRUN], [MPI's launcher, for the tests])
  mpi_lacks=
  AS_CASE([$with_mpi], [no], [mpi_lacks=--without-mpi], [yes|auto], [sheaf_path=$PATH],
    [sheaf_path=$(readlink -f "$with_mpi")/bin])
  AS_IF([test -z "$mpi_lacks"], [
    AC_PATH_PROG([MPICC], [mpicc], [], [$sheaf_path])
    test -n "$MPICC" || mpi_lacks="mpicc was not found (Debian and Ubuntu: libopenmpi-dev)"
  ])
  AS_IF([test -z "$mpi_lacks"], [
    AC_PATH_PROGS([MPIRUN], [mpirun mpiexec], [], [$(dirname "$MPICC"):$sheaf_path])
    MPI_CPPFLAGS=$(SHEAF_MPI_INCLUDES([$($MPICC -show)]))
    for sheaf_flag in $($MPICC -show); do
      AS_CASE([$sheaf_flag],
        [-L/usr/lib*|-l*], [MPI_LIBS="$MPI_LIBS $sheaf_flag"],
        [-L*], [MPI_LIBS="$MPI_LIBS $sheaf_flag -Wl,-rpath,${sheaf_flag@%:@-L}"],
        [-Wl,--allow-shlib-undefined], [MPI_LIBS="$MPI_LIBS $sheaf_flag"])
    done
    AC_MSG_CHECKING([for MPI 3])
    sheaf_saved_cppflags=$CPPFLAGS sheaf_saved_libs=$LIBS
    CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS" LIBS=$MPI_LIBS
    AC_LINK_IFELSE([AC_LANG_PROGRAM([@%:@include <mpi.h>], [return MPI_Ibarrier(MPI_COMM_WORLD, 0);])],
      [AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no])
       mpi_lacks="no program links with the flags of $MPICC (see config.log)"])
    CPPFLAGS=$sheaf_saved_cppflags LIBS=$sheaf_saved_libs
  ])
  AC_SUBST([MPI_CPPFLAGS])
  AC_SUBST([MPI_LIBS])
  SHEAF_CONCLUDE([mpi], [MPI], [with $MPICC])
])
