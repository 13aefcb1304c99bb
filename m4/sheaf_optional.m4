# Packages that only the tests, benchmarks and examples need.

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

# A UCC to test and measure against. Sets UCC_{CPPFLAGS,LIBDIR,LIBS} and the conditional HAVE_UCC.
AC_DEFUN([SHEAF_CHECK_UCC], [
  AC_ARG_WITH([ucc],
    [AS_HELP_STRING([--with-ucc@<:@=PREFIX@:>@], [test and benchmark with this UCC @<:@if pkg-config finds one@:>@])],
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
       UCC_LIBDIR=$ucc_prefix/$sheaf_dir
       UCC_LIBS="-L$UCC_LIBDIR -lucc -R$UCC_LIBDIR -Wl,--allow-shlib-undefined"
       break])
  done
  AS_IF([test -z "$UCC_CPPFLAGS" && test "$with_ucc" != auto && test "$with_ucc" != no],
    [AC_MSG_ERROR([--with-ucc was given, but ucc/api/ucc.h and libucc.so.1 were not found])])
  AC_SUBST([UCC_CPPFLAGS])
  AC_SUBST([UCC_LIBDIR])
  AC_SUBST([UCC_LIBS])
  AM_CONDITIONAL([HAVE_UCC], [test -n "$UCC_LIBDIR"])
])

# SHEAF_OPTIONAL_LIBRARY(name, NAME, HEADER, EXPRESSION, LIBRARIES, INCLUDE-FOLDER, WHAT-NEEDS-IT, DEBIAN-PACKAGE)
# For a library that may be under a prefix of its own. Sets <name>_summary, <NAME>_CPPFLAGS, <NAME>_LIBS,
# the conditional HAVE_<NAME> and the macro SHEAF_HAVE_<NAME>.
AC_DEFUN([SHEAF_OPTIONAL_LIBRARY], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1@<:@=PREFIX@:>@], [for $7 @<:@if found@:>@])], [], [with_$1=auto])
  $1_summary="no: --without-$1"
  AS_IF([test "$with_$1" != no], [
    AC_MSG_CHECKING([for $1])
    AS_CASE([$with_$1], [yes|auto], [sheaf_prefix=], [sheaf_prefix=$(readlink -f "$with_$1")])
    $2_CPPFLAGS="${sheaf_prefix:+-isystem $sheaf_prefix/include} m4_ifval([$6], [-isystem ${sheaf_prefix:-/usr}/include/$6])"
    sheaf_saved_cppflags=$CPPFLAGS sheaf_saved_libs=$LIBS
    CPPFLAGS="$CPPFLAGS $$2_CPPFLAGS" LIBS="${sheaf_prefix:+-L$sheaf_prefix/lib} $5"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([@%:@include <$3>], [return $4;])],
      [$1_summary="yes${sheaf_prefix:+, $sheaf_prefix}"
       $2_LIBS="$LIBS ${sheaf_prefix:+-R$sheaf_prefix/lib}"
       AC_DEFINE([SHEAF_HAVE_$2], [1], [For $7.])],
      [$1_summary="no: $3 was not found (Debian and Ubuntu: $8)" $2_CPPFLAGS=
       test "$with_$1" = auto || AC_MSG_ERROR([--with-$1 was given, but $3 or its library was not found])])
    CPPFLAGS=$sheaf_saved_cppflags LIBS=$sheaf_saved_libs
    AC_MSG_RESULT([$$1_summary])
  ])
  AC_SUBST([$2_CPPFLAGS])
  AC_SUBST([$2_LIBS])
  AM_CONDITIONAL([HAVE_$2], [test -n "$$2_LIBS"])
])

# The headers of NCCL's device API, as a peer in the benchmarks. Sets NCCL_FLAGS and nccl_summary.
AC_DEFUN([SHEAF_CHECK_NCCL], [
  AC_ARG_WITH([nccl],
    [AS_HELP_STRING([--with-nccl@<:@=PREFIX@:>@], [benchmark against this NCCL, 2.29.7 or later @<:@if found@:>@])],
    [], [with_nccl=auto])
  AS_CASE([$with_nccl], [no], [sheaf_prefix=], [yes|auto], [sheaf_prefix=/usr], [sheaf_prefix=$(readlink -f "$with_nccl")])
  nccl_summary="no: give --with-nccl=PREFIX"
  AS_IF([test -n "$sheaf_prefix" && test -f "$sheaf_prefix/include/nccl_device/reduce_copy.h"],
    [NCCL_FLAGS="-DSHEAF_HAS_NCCL --extended-lambda" nccl_summary="yes, $sheaf_prefix"
     dnl Not -isystem, which would come after any older copy in the toolkit.
     test "$sheaf_prefix" = /usr || NCCL_FLAGS="$NCCL_FLAGS -I$sheaf_prefix/include"],
    [test "$with_nccl" != auto && test "$with_nccl" != no],
    [AC_MSG_ERROR([--with-nccl was given, but nccl_device/reduce_copy.h was not found; it came with NCCL 2.29.7])])
  AC_SUBST([NCCL_FLAGS])
])
