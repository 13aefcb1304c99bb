# One source, built once per vendor: x.cu gives x.cuda.lo and x.hip.lo.
# The slowest to build come first.
gpu_kernel_sources = \
  src/gpu/kernels/dispatch_kernels.cu \
  src/gpu/kernels/launch_listed.cu \
  src/gpu/kernels/launch_strided.cu \
  src/gpu/kernels/launch_long_list.cu \
  src/gpu/kernels/sum.cu \
  src/gpu/kernels/total.cu \
  src/gpu/kernels/coding.cu \
  src/gpu/kernels/gate_kernel.cu
gpu_host_sources = \
  src/gpu/engine/coherence.cu \
  src/gpu/engine/direct_queue.cu \
  src/gpu/engine/engine.cu \
  src/gpu/engine/gate.cu \
  src/gpu/engine/merger.cu \
  src/gpu/engine/module.cu \
  src/gpu/engine/persistent.cu \
  src/gpu/engine/preload.cu \
  src/gpu/kernels/custom.cu \
  src/gpu/kernels/launch.cu \
  src/gpu/runtime/event.cu \
  src/gpu/runtime/event_ring.cu \
  src/gpu/runtime/hardware_queues.cu \
  src/gpu/runtime/mapped.cu \
  src/gpu/runtime/runtime.cu \
  src/gpu/runtime/stream_pool.cu
gpu_sources = $(gpu_kernel_sources) src/gpu/host_side.cu

# The files with no kernel are compiled as one. Apart, each would spend seconds on the vendor's
# headers, and again for every architecture.
src/gpu/host_side.cu: $(gpu_host_sources)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)printf '#include "%s"\n' $(gpu_host_sources:src/%=%) >$@

gpu_headers = \
  src/gpu/engine/coherence.h \
  src/gpu/engine/direct_queue.h \
  src/gpu/engine/engine.h \
  src/gpu/engine/footprint.h \
  src/gpu/engine/gate.h \
  src/gpu/engine/merger.h \
  src/gpu/engine/persistent.h \
  src/gpu/engine/preload.h \
  src/gpu/kernels/coding.h \
  src/gpu/kernels/coding_kernel.h \
  src/gpu/kernels/custom.h \
  src/gpu/kernels/device_timer.h \
  src/gpu/kernels/dispatch_kernels.h \
  src/gpu/kernels/galois_pack.h \
  src/gpu/kernels/gate_kernel.h \
  src/gpu/kernels/launch.h \
  src/gpu/kernels/record.h \
  src/gpu/kernels/reduce.h \
  src/gpu/kernels/sum.h \
  src/gpu/kernels/sum_codes.h \
  src/gpu/kernels/sum_kernel.h \
  src/gpu/kernels/sum_memory.h \
  src/gpu/kernels/sum_tile.h \
  src/gpu/kernels/total.h \
  src/gpu/kernels/total_kernel.h \
  src/gpu/kernels/total_terms.h \
  src/gpu/runtime/event.h \
  src/gpu/runtime/event_ring.h \
  src/gpu/runtime/hardware_queues.h \
  src/gpu/runtime/mapped.h \
  src/gpu/runtime/module.h \
  src/gpu/runtime/runtime.h \
  src/gpu/runtime/stream_pool.h \
  src/gpu/runtime/vendor/device.h \
  src/gpu/runtime/vendor/host.h
EXTRA_DIST += $(gpu_kernel_sources) $(gpu_host_sources) $(gpu_headers)
# Listed here, since hipcc takes the argument of -MT for an archive.
gpu_prerequisites = config.h $(gpu_headers) include/sheaf/sheaf.h $(kernel_HEADERS) $(vendor_HEADERS) \
  $(core_headers)

# Libtool mangles -Xcompiler, so nvcc is told to pass on the flags that it does not know.
gpu_compile = $(LIBTOOL) $(AM_V_lt) --tag=CXX $(AM_LIBTOOLFLAGS) --mode=compile
gpu_flags = $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) -std=c++17 -fvisibility=hidden
nvcc_warnings = $(patsubst -Werror,-Werror=all-warnings -Xcompiler=-Werror,$(WARNINGS))
gpu_announce = $(if $(filter 0,$(or $(V),$(AM_DEFAULT_VERBOSITY))),@printf '  %-8s %s\n' $(1) $@;)

cuda_command = $(NVCC) --forward-unknown-to-host-compiler $(gpu_flags) $(nvcc_warnings) -O3 \
  --fmad=false $(CUDA_ARCH_FLAGS) $(NVCCFLAGS)
hip_command = $(HIPCC) $(gpu_flags) $(WARNINGS) -O3 -ffp-contract=off $(HIP_ARCH_FLAGS) \
  $(HIPCCFLAGS) -x hip

# Changes when the compiler or its targets do, so that a new list of architectures takes effect.
src/gpu/cuda.targets: targets = $(NVCC) $(CUDA_ARCH_FLAGS)
src/gpu/hip.targets: targets = $(HIPCC) $(HIP_ARCH_FLAGS)
src/gpu/cuda.targets src/gpu/hip.targets: Makefile
	@$(MKDIR_P) $(@D)
	@echo '$(targets)' | cmp -s - $@ || echo '$(targets)' >$@

%.cuda.lo: %.cu $(gpu_prerequisites) src/gpu/cuda.targets
	@$(MKDIR_P) $(@D)
	$(call gpu_announce,NVCC)$(gpu_compile) $(cuda_command) -c $< -o $@

%.hip.lo: %.cu $(gpu_prerequisites) src/gpu/hip.targets
	@$(MKDIR_P) $(@D)
	$(call gpu_announce,HIPCC)$(gpu_compile) $(hip_command) -c $< -o $@

CLEANFILES += src/gpu/host_side.cu src/gpu/*.targets src/gpu/*.lo src/gpu/.libs/*.o \
  src/gpu/kernels/*.lo src/gpu/kernels/.libs/*.o

# The C++ compiler links each module, which a source that is never built tells automake.
module_flags = -module -avoid-version -shared $(export_flags)
pkglib_LTLIBRARIES =

if HAVE_CUDA
pkglib_LTLIBRARIES += libsheaf_cuda.la
libsheaf_cuda_la_SOURCES =
nodist_EXTRA_libsheaf_cuda_la_SOURCES = link_as.cc
libsheaf_cuda_la_DEPENDENCIES = $(gpu_sources:.cu=.cuda.lo) src/libbasics.la
libsheaf_cuda_la_LIBADD = $(libsheaf_cuda_la_DEPENDENCIES) $(CUDA_LIBS)
libsheaf_cuda_la_LDFLAGS = $(module_flags)
endif

if HAVE_HIP
pkglib_LTLIBRARIES += libsheaf_hip.la
libsheaf_hip_la_SOURCES =
nodist_EXTRA_libsheaf_hip_la_SOURCES = link_as.cc
libsheaf_hip_la_DEPENDENCIES = $(gpu_sources:.cu=.hip.lo) src/libbasics.la
libsheaf_hip_la_LIBADD = $(libsheaf_hip_la_DEPENDENCIES) $(HIP_LIBS)
libsheaf_hip_la_LDFLAGS = $(module_flags)
endif

# libsheaf looks for its modules in the folder `sheaf` beside it, in a build as in an install.
all-local: libsheaf.la
	@ln -sfn . .libs/sheaf
