# Packages that only the tests and benchmarks need.

# SHEAF_OPTIONAL_PACKAGE(name, NAME, PKG-CONFIG-MODULE, WHAT-NEEDS-IT, DEBIAN-PACKAGE)
# Sets <name>_summary and the conditional HAVE_<NAME>.
AC_DEFUN([SHEAF_OPTIONAL_PACKAGE], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do not build $4])], [], [with_$1=auto])
  $1_summary="no: --without-$1"
  AS_IF([test "$with_$1" != no], [
    PKG_CHECK_MODULES([$2], [$3], [$1_summary=yes],
      [$1_summary="no: $3 was not found (Debian and Ubuntu: $5)"
       test "$with_$1" = auto || AC_MSG_ERROR([--with-$1 was given, but $3 was not found])])
  ])
  AM_CONDITIONAL([HAVE_$2], [test "$$1_summary" = yes])
])

# The benchmarks open UCC at run time, so they need only its header and the path of its library.
AC_DEFUN([SHEAF_CHECK_UCC], [
  AC_ARG_WITH([ucc],
    [AS_HELP_STRING([--with-ucc@<:@=PREFIX@:>@], [benchmark against this UCC @<:@if pkg-config finds one@:>@])],
    [], [with_ucc=auto])
  AS_CASE([$with_ucc],
    [no], [ucc_prefix=],
    [yes|auto], [ucc_prefix=$($PKG_CONFIG --variable=prefix ucc 2>/dev/null)],
    [ucc_prefix=$(readlink -f "$with_ucc")])
  ucc_summary="no: give --with-ucc=PREFIX"
  for sheaf_dir in lib lib64 "lib/$($CC -print-multiarch)"; do
    AS_IF([test -n "$ucc_prefix" && test -f "$ucc_prefix/include/ucc/api/ucc.h" &&
           test -f "$ucc_prefix/$sheaf_dir/libucc.so.1"],
      [UCC_CPPFLAGS="-idirafter $ucc_prefix/include"
       ucc_summary="yes, $ucc_prefix"
       AC_DEFINE_UNQUOTED([SHEAF_UCC_LIBRARY], ["$ucc_prefix/$sheaf_dir/libucc.so.1"],
         [The UCC that the benchmarks compare against.])
       break])
  done
  AS_IF([test -z "$UCC_CPPFLAGS" && test "$with_ucc" != auto && test "$with_ucc" != no],
    [AC_MSG_ERROR([--with-ucc was given, but ucc/api/ucc.h and libucc.so.1 were not found])])
  AC_SUBST([UCC_CPPFLAGS])
])
