# Finding the GPU toolchains. Each macro sets <vendor>_summary and the conditional HAVE_<VENDOR>.

# SHEAF_TRY_KERNEL(COMMAND, IF-IT-COMPILES, IF-NOT)
AC_DEFUN([SHEAF_TRY_KERNEL], [
  cat >conftest.cu <<'_EOF'
#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cuda_fp8.h>
#endif
#include <memory>
__global__ void kernel(float* x) { x@<:@threadIdx.x@:>@ /= 3; }
_EOF
  AS_ECHO(["$1 -std=c++17 -c conftest.cu"]) >&AS_MESSAGE_LOG_FD
  AS_IF([$1 -std=c++17 -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1], [$2], [$3])
  rm -f conftest.cu conftest.o
])

# SHEAF_FIND_COMPILER(vendor, VARIABLE, PROGRAM, USUAL-DIRECTORIES)
# Leaves <vendor>_lacks empty if there is a compiler, and sets <vendor>_root.
AC_DEFUN([SHEAF_FIND_COMPILER], [
  AC_ARG_WITH([$1],
    [AS_HELP_STRING([--with-$1@<:@=PREFIX@:>@], [require the $1 module, or with --without-$1 skip it
      @<:@built if $3 is found@:>@])], [], [with_$1=auto])
  AC_ARG_VAR([$2], [the $1 compiler])
  AC_ARG_VAR([$2FLAGS], [further flags for $3])
  $1_lacks=
  AS_CASE([$with_$1],
    [no], [$1_lacks="--without-$1"],
    [yes|auto], [AC_PATH_PROG([$2], [$3], [], [$PATH:$4])],
    [AC_PATH_PROG([$2], [$3], [], [$with_$1/bin])])
  AS_IF([test -z "$$1_lacks" && test -z "$$2"], [$1_lacks="$3 was not found"])
  AS_IF([test -z "$$1_lacks"], [$1_root=$(dirname "$(dirname "$(readlink -f "$$2")")")])
])

# SHEAF_CONCLUDE(vendor, VENDOR, DESCRIPTION)
AC_DEFUN([SHEAF_CONCLUDE], [
  AS_IF([test -z "$$1_lacks"], [$1_summary="yes, $3"],
    [test "$with_$1" = auto || test "$with_$1" = no], [$1_summary="no: $$1_lacks"],
    [AC_MSG_ERROR([--with-$1 was given, but $$1_lacks])])
  AM_CONDITIONAL([HAVE_$2], [test -z "$$1_lacks"])
])

# SHEAF_FIND_RUNTIME(vendor, VENDOR, LIBRARIES, FUNCTION, DIRECTORIES, RPATH-FLAG)
# Sets <VENDOR>_LIBS, and <vendor>_needed to the sonames that those bring. The empty directory stands for the linker's own.
AC_DEFUN([SHEAF_FIND_RUNTIME], [
  AC_MSG_CHECKING([for the $2 runtime])
  sheaf_saved_libs=$LIBS
  $2_LIBS=
  for sheaf_dir in $5; do
    LIBS="${sheaf_dir:+-L$sheaf_dir} $3"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([extern "C" int $4();], [return $4();])],
      [$2_LIBS="$LIBS m4_ifval([$6], [${sheaf_dir:+$6$sheaf_dir}])"
       $1_needed=$($OBJDUMP -p conftest$EXEEXT | sed -n 's/^ *NEEDED *//p')
       break])
  done
  LIBS=$sheaf_saved_libs
  AC_MSG_RESULT([${$2_LIBS:-no}])
  AS_IF([test -z "$$2_LIBS"], [$1_lacks="no library has $4 (see config.log)"])
  AC_SUBST([$2_LIBS])
])

AC_DEFUN([SHEAF_CHECK_CUDA], [
  SHEAF_FIND_COMPILER([cuda], [NVCC], [nvcc],
    [${CUDA_HOME:+$CUDA_HOME/bin:}${CUDA_PATH:+$CUDA_PATH/bin:}/usr/local/cuda/bin])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [CUDA targets; the newest also gets PTX for later chips
       @<:@sm_80,sm_90, and sm_100 if the compiler knows it@:>@])], [], [with_cuda_arch=])
  AS_IF([test -z "$cuda_lacks"], [
    cuda_defaults=sm_80,sm_90
    AS_IF([$NVCC --list-gpu-code | grep -x sm_100 >/dev/null], [cuda_defaults=$cuda_defaults,sm_100])
    test "$enable_one_gpu_arch" = no || cuda_defaults=sm_90
    cuda_targets=
    for sheaf_arch in $(echo "${with_cuda_arch:-$cuda_defaults}" | tr ',; ' '\n\n\n' | sed 's/^sm_//; s/\.//' | sort -nu); do
      CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$sheaf_arch,code=sm_$sheaf_arch"
      cuda_targets="$cuda_targets sm_$sheaf_arch"
    done
    CUDA_ARCH_FLAGS="$CUDA_ARCH_FLAGS -gencode=arch=compute_$sheaf_arch,code=compute_$sheaf_arch"
    AC_MSG_CHECKING([whether $NVCC builds for$cuda_targets])
    SHEAF_TRY_KERNEL([$NVCC $NVCCFLAGS $CUDA_ARCH_FLAGS], [AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no])
       cuda_lacks="$NVCC cannot build for$cuda_targets (it must be 12.0 or later; see config.log)"
       test -z "$with_cuda_arch" || AC_MSG_ERROR([--with-cuda-arch: $cuda_lacks])])
  ])
  AS_IF([test -z "$cuda_lacks"], [
    dnl The nvcc on the path may be a script that calls the real one, which knows where it lives.
    CUDA_BINDIR=$($NVCC --dryrun -c conftest.cu 2>&1 | sed -n 's/^.. _HERE_=//p')
    test -d "$CUDA_BINDIR" || CUDA_BINDIR=$cuda_root/bin
    cuda_root=$(dirname "$CUDA_BINDIR")
    SHEAF_FIND_RUNTIME([cuda], [CUDA], [-lcudart_static -ldl -lrt -lpthread], [cudaMallocAsync],
      ["$cuda_root/lib64" "$cuda_root/lib" "$cuda_root"/targets/*/lib ""])
  ])
  AC_SUBST([CUDA_ARCH_FLAGS])
  AC_SUBST([CUDA_BINDIR])
  SHEAF_CONCLUDE([cuda], [CUDA], [for$cuda_targets and PTX, with $NVCC])
])

AC_DEFUN([SHEAF_CHECK_HIP], [
  SHEAF_FIND_COMPILER([hip], [HIPCC], [hipcc], [${ROCM_PATH:+$ROCM_PATH/bin:}/opt/rocm/bin])
  AC_ARG_WITH([hip-arch],
    [AS_HELP_STRING([--with-hip-arch=LIST],
      [HIP targets @<:@gfx90a, and gfx942 and gfx950 if the compiler knows them@:>@])], [], [with_hip_arch=])
  AS_IF([test -z "$hip_lacks"], [
    hip_defaults=gfx90a,gfx942,gfx950
    test "$enable_one_gpu_arch" = no || hip_defaults=gfx90a
    hip_targets=
    for sheaf_arch in $(echo "${with_hip_arch:-$hip_defaults}" | tr ',;' '  '); do
      AC_MSG_CHECKING([whether $HIPCC builds for $sheaf_arch])
      SHEAF_TRY_KERNEL([$HIPCC $HIPCCFLAGS --offload-arch=$sheaf_arch -x hip],
        [AC_MSG_RESULT([yes])
         HIP_ARCH_FLAGS="$HIP_ARCH_FLAGS --offload-arch=$sheaf_arch"
         hip_targets="$hip_targets $sheaf_arch"],
        [AC_MSG_RESULT([no])
         test -z "$with_hip_arch" ||
           AC_MSG_ERROR([--with-hip-arch: $HIPCC cannot build for $sheaf_arch (see config.log)])])
    done
    test -n "$hip_targets" || hip_lacks="$HIPCC cannot build a kernel (see config.log)"
  ])
  AS_IF([test -z "$hip_lacks"], [
    dnl So may hipcc, whose runtime is then where the hipconfig beside the real one says.
    test -d "$hip_root/include/hip" || hip_root=$(PATH=$hip_root/bin:$PATH:${ROCM_PATH:-/opt/rocm}/bin hipconfig --path 2>/dev/null)
    HIP_ROOT=${hip_root:=/usr}
    test "$hip_root" = /usr || hip_libdir=$hip_root/lib
    SHEAF_FIND_RUNTIME([hip], [HIP], [-lamdhip64], [hipMallocAsync], ["$hip_libdir" ""], [-R])
  ])
  hip_soname=$(AS_ECHO(["$hip_needed"]) | grep amdhip64)
  AC_DEFINE_UNQUOTED([SHEAF_HIP_SONAME], ["$hip_soname"], [The runtime that the HIP module needs.])
  AC_SUBST([HIP_ARCH_FLAGS])
  AC_SUBST([HIP_ROOT])
  AC_SUBST([HIP_TARGETS], [$hip_targets])
  SHEAF_CONCLUDE([hip], [HIP], [for$hip_targets, with $HIPCC])
])

# NVTX is only headers, which come with CUDA. Sets NVTX_CPPFLAGS and nvtx_summary.
AC_DEFUN([SHEAF_CHECK_NVTX], [
  AC_ARG_WITH([nvtx], [AS_HELP_STRING([--with-nvtx=PREFIX], [where include/nvtx3 is @<:@in the CUDA toolkit@:>@])])
  nvtx_summary="no: give --with-nvtx=PREFIX"
  for sheaf_dir in "$with_nvtx" "$cuda_root" "$cuda_root"/targets/* "$CUDA_HOME" /usr/local/cuda /usr; do
    AS_IF([test "$with_nvtx" != no && test -n "$sheaf_dir" && test -f "$sheaf_dir/include/nvtx3/nvToolsExt.h"],
      [NVTX_CPPFLAGS="-DSHEAF_HAVE_NVTX -idirafter $sheaf_dir/include" nvtx_summary=yes
       break])
  done
  AC_SUBST([NVTX_CPPFLAGS])
])
