# shellcheck shell=bash
# Installs the build under $root, where pkg-config then finds it.
# shellcheck source=test/scripts/tap.sh
. "$SHEAF_SOURCE_DIR/test/scripts/tap.sh"

unset MAKEFLAGS
root=$scratch/root
# Libtool relinks in the build directory, so two installs must not overlap.
check "make install" flock "$SHEAF_BUILD_DIR/Makefile" make -C "$SHEAF_BUILD_DIR" install DESTDIR="$root"

libdir=$(dirname "$(find "$root" -name libsheaf.so)")
PKG_CONFIG_PATH=$(dirname "$(find "$root" -name sheaf.pc)")
export PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR=$root LD_LIBRARY_PATH=$libdir
export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
