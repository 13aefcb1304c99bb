AC_PREREQ([2.69])
AC_INIT([sheaf],
  m4_esyscmd_s([awk '/^.define SHEAF_VERSION_/ { printf "%s%s", dot, $3; dot = "." }' include/sheaf/sheaf.h]))
AC_CONFIG_SRCDIR([include/sheaf/sheaf.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
dnl The GPU rules are GNU make pattern rules.
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AM_MAINTAINER_MODE([enable])

dnl Each minor release has a soname of its own, so that an old binary fails to load.
soname_number=`echo "$PACKAGE_VERSION" | awk -F. '{ print 100 * $1 + $2 }'`
AC_SUBST([LIBRARY_VERSION], ["-version-number $soname_number:${PACKAGE_VERSION##*.}:0"])
AC_DEFINE_UNQUOTED([SHEAF_SONAME], ["libsheaf.so.$soname_number"], [The name that loads libsheaf.])

dnl With debug information the unrolled kernels take twice as long to build.
: ${CFLAGS=-O2}
: ${CXXFLAGS=-O2}
: ${FCFLAGS=-O2}
AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
AC_PROG_AWK
LT_INIT([dlopen disable-static])
AC_LANG([C++])
AC_SEARCH_LIBS([dlopen], [dl])

PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
PKG_CHECK_MODULES([HWY], [libhwy >= 1.0.3], [],
  [AC_MSG_ERROR([Google Highway 1.0.3 or later is needed (Debian and Ubuntu: libhwy-dev)])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
  [], [enable_werror=no])
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers=LIST],
    [build with -fsanitize=LIST, such as address,undefined])],
  [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
  [SANITIZE="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"
   # Clang links no runtime for these two into a C program.
   AS_IF([$CXX --version | grep clang >/dev/null], [SANITIZE="$SANITIZE -fno-sanitize=vptr,function"])
   AC_DEFINE([SHEAF_SANITIZED], [1], [Built with sanitizers.])])
AM_CONDITIONAL([SANITIZED], [test "$enable_sanitizers" != no])
AC_SUBST([SANITIZE])

AC_ARG_ENABLE([fuzzer],
  [AS_HELP_STRING([--enable-fuzzer], [build the fuzzers; they need clang, and the address sanitizer])],
  [], [enable_fuzzer=no])
AS_IF([test "$enable_fuzzer" = yes],
  [AS_CASE([$enable_sanitizers], [*address*], [], [AC_MSG_ERROR([--enable-fuzzer needs --enable-sanitizers=address])])
   COVERAGE=-fsanitize=fuzzer-no-link])
AM_CONDITIONAL([FUZZER], [test "$enable_fuzzer" = yes])
AC_SUBST([COVERAGE])

AC_ARG_WITH([sources-by-value],
  [AS_HELP_STRING([--with-sources-by-value=N],
    [source pointers that travel in a GPU kernel's parameters, within 4 KB @<:@128@:>@])],
  [], [with_sources_by_value=128])
AS_CASE([$with_sources_by_value], [''|0*|*[[!0-9]]*],
  [AC_MSG_ERROR([--with-sources-by-value is '$with_sources_by_value'; it must be a whole number from 1])])
AC_DEFINE_UNQUOTED([SHEAF_SOURCES_BY_VALUE], [$with_sources_by_value],
  [Source pointers that travel in a GPU kernel's parameters.])

AC_ARG_ENABLE([one-gpu-arch],
  [AS_HELP_STRING([--enable-one-gpu-arch], [make sm_90 and gfx90a the only default GPU targets])],
  [], [enable_one_gpu_arch=no])
SHEAF_CHECK_CUDA
SHEAF_CHECK_HIP

AC_ARG_ENABLE([tracing], [AS_HELP_STRING([--disable-tracing], [leave out all support for SHEAF_TRACE])],
  [], [enable_tracing=yes])
AS_IF([test "$enable_tracing" = no], [AC_DEFINE([SHEAF_NO_TRACING], [1], [Built without tracing.])])
AM_CONDITIONAL([TRACING], [test "$enable_tracing" != no])
SHEAF_CHECK_NVTX

SHEAF_OPTIONAL_PACKAGE([gtest], [GTEST], [gtest >= 1.10 mpfr], [the tests], [libgtest-dev libmpfr-dev])
SHEAF_OPTIONAL_PACKAGE([benchmark], [BENCHMARK], [benchmark >= 1.6], [the benchmarks],
  [libbenchmark-dev])
SHEAF_OPTIONAL_LIBRARY([isal], [ISAL], [isa-l.h], [gf_inv(2)], [-lisal], [],
  [ISA-L as a peer in tests and benchmarks], [libisal-dev])
SHEAF_OPTIONAL_LIBRARY([jerasure], [JERASURE], [jerasure.h], [galois_single_multiply(2, 3, 8)],
  [-lJerasure], [jerasure], [Jerasure as a peer in tests], [libjerasure-dev])
SHEAF_OPTIONAL_LIBRARY([xxhash], [XXHASH], [xxhash.h], [XXH3_64bits("", 0) == 0], [-lxxhash], [],
  [the checksums of libsheaf_mpi and sheaf_shards], [libxxhash-dev])
SHEAF_OPTIONAL_LIBRARY([ucx], [UCX], [ucp/api/ucp.h], [ucp_get_version_string() == 0],
  [-lucp -lucs], [], [examples/ucx_allreduce], [libucx-dev])
SHEAF_CHECK_FORTRAN
SHEAF_CHECK_NCCL
SHEAF_CHECK_UCC
SHEAF_CHECK_MPI
SHEAF_CHECK_ROUTES
parity_summary=yes
AS_IF([test -n "$mpi_lacks"], [parity_summary="no: it needs MPI"],
  [test -z "$XXHASH_LIBS"], [parity_summary=$xxhash_summary
   test "$with_mpi" = auto || AC_MSG_ERROR([--with-mpi was given, and libsheaf_mpi needs xxHash too (libxxhash-dev)])])
AM_CONDITIONAL([BUILDS_MPI], [test "$parity_summary" = yes])
AC_ARG_VAR([KIT_PYTHON], [a Python with the packages of python/environment.yml, whose tools the kit takes along])
AM_CONDITIONAL([BUILDS_KIT],
  [test "$gtest_summary" = yes && test "$benchmark_summary" = yes && test -z "$SANITIZE"])

AC_CONFIG_FILES([Makefile test/environment.sh])
AC_OUTPUT

cat <<EOF

Sheaf $PACKAGE_VERSION will build:
  CPU back end      yes, on Highway $($PKG_CONFIG --modversion libhwy)
  CUDA module       $cuda_summary
  HIP module        $hip_summary
  Sources by value  $with_sources_by_value
  Tracing           $enable_tracing
  NVTX              $nvtx_summary
  Tests             $gtest_summary
  Benchmarks        $benchmark_summary
  UCC components    yes
  Tests on real UCC $ucc_summary
  MPI               $mpi_summary
  Its collectives   $routes_summary
  Fortran module    $fortran_summary
  libsheaf_mpi      $parity_summary
  ucx_allreduce     $ucx_summary
  ISA-L as a peer   $isal_summary
  NCCL, too         $nccl_summary
  Jerasure, too     $jerasure_summary
  sheaf_shards      $xxhash_summary
  libsheaf.a        $enable_static
  Sanitizers        $enable_sanitizers
  Install prefix    $prefix
EOF
