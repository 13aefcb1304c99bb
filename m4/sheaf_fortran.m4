# The Fortran module. Sets fortran_summary and the conditional HAVE_FORTRAN.
AC_DEFUN([SHEAF_CHECK_FORTRAN], [
  AC_ARG_WITH([fortran],
    [AS_HELP_STRING([--with-fortran], [require the Fortran module, or with --without-fortran skip it
      @<:@built if FC is found, except in a cross-build@:>@])], [], [with_fortran=auto])
  fortran_summary="no: --without-fortran"
  AS_IF([test "$with_fortran:$cross_compiling" = auto:yes], [fortran_summary="no: give --with-fortran"],
    [test "$with_fortran" != no], [
    fortran_summary="no: it needs a compiler for Fortran 2018 (Debian and Ubuntu: gfortran)"
    cat >conftest.f90 <<'_EOF'
subroutine any_rank(x)
  real, contiguous :: x(..)
end subroutine
_EOF
    AS_IF([test -n "$FC" && $FC $FCFLAGS -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1], [fortran_summary=yes],
      [test "$with_fortran" = auto || AC_MSG_ERROR([--with-fortran was given, but FC is no compiler for Fortran 2018])])
    rm -f conftest.f90 conftest.o
  ])
  AM_CONDITIONAL([HAVE_FORTRAN], [test "$fortran_summary" = yes])
])
