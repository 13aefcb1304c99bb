pkginclude_HEADERS = include/sheaf/sheaf.h

# Only what users' operators need.
kerneldir = $(pkgincludedir)/kernel
kernel_HEADERS = \
  include/sheaf/kernel/call_noinline.h \
  include/sheaf/kernel/conversions-inl.h \
  include/sheaf/kernel/custom.h \
  include/sheaf/kernel/custom_device.h \
  include/sheaf/kernel/custom_host.h \
  include/sheaf/kernel/custom_kernels.h \
  include/sheaf/kernel/elements.h \
  include/sheaf/kernel/loop.h \
  include/sheaf/kernel/operators-inl.h \
  include/sheaf/kernel/pack.h \
  include/sheaf/kernel/reductions.h \
  include/sheaf/kernel/scalar.h \
  include/sheaf/kernel/task.h \
  include/sheaf/kernel/tuning.h \
  include/sheaf/kernel/vendor.h \
  include/sheaf/kernel/warp.h

vendordir = $(kerneldir)/vendor
vendor_HEADERS = \
  include/sheaf/kernel/vendor/arithmetic.h \
  include/sheaf/kernel/vendor/attributes.h \
  include/sheaf/kernel/vendor/launching.h \
  include/sheaf/kernel/vendor/memory.h
