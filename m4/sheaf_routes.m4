# Finds the headers of each MPI whose collectives Sheaf can serve. Sets routes_summary, and for
# OPEN_MPI and MPICH, NAME_CPPFLAGS and the conditional HAVE_NAME_HEADERS.
AC_DEFUN([SHEAF_CHECK_ROUTES], [
  AC_ARG_VAR([OTHER_MPICC], [the compiler wrappers of further MPIs to serve
    @<:@mpicc.openmpi mpicc.mpich, where they are found@:>@])
  for sheaf_wrapper in $OTHER_MPICC; do
    $sheaf_wrapper -show >/dev/null 2>&1 || AC_MSG_ERROR([OTHER_MPICC has $sheaf_wrapper, which does not run])
  done
  sheaf_wrappers="$MPICC ${OTHER_MPICC-mpicc.openmpi mpicc.mpich}"
  test "$with_mpi" != no || sheaf_wrappers=
  routes_summary=
  SHEAF_CHECK_ROUTE([OPEN_MPI], [Open MPI])
  SHEAF_CHECK_ROUTE([MPICH], [MPICH])
  : "${routes_summary:=no: they need the headers of Open MPI or MPICH}"
])

# SHEAF_CHECK_ROUTE(MACRO-OF-ITS-MPI.H, NAME)
AC_DEFUN([SHEAF_CHECK_ROUTE], [
  AC_MSG_CHECKING([for the headers of $2])
  sheaf_found=no sheaf_saved_cppflags=$CPPFLAGS
  for sheaf_wrapper in $sheaf_wrappers; do
    sheaf_flags=$($sheaf_wrapper -show 2>/dev/null) || continue
    $1_CPPFLAGS=$(SHEAF_MPI_INCLUDES([$sheaf_flags]))
    CPPFLAGS="$sheaf_saved_cppflags $$1_CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([@%:@include <mpi.h>], [return $1;])],
      [sheaf_found=$sheaf_wrapper routes_summary="${routes_summary:+$routes_summary and }$2"; break])
  done
  CPPFLAGS=$sheaf_saved_cppflags
  AC_MSG_RESULT([$sheaf_found])
  AC_SUBST([$1_CPPFLAGS])
  AM_CONDITIONAL([HAVE_$1_HEADERS], [test "$sheaf_found" != no])
])
