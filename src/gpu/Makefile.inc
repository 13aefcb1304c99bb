# One source, built once per vendor: x.cu gives x.cuda.lo and x.hip.lo.
# The slowest to build come first.
gpu_kernel_sources = \
  src/gpu/team_kernels.cu \
  src/gpu/launch_listed.cu \
  src/gpu/launch_strided.cu \
  src/gpu/launch_long_list.cu \
  src/gpu/coding.cu \
  src/gpu/gate_kernel.cu
gpu_host_sources = \
  src/gpu/checkpoints.cu \
  src/gpu/custom.cu \
  src/gpu/engine.cu \
  src/gpu/event.cu \
  src/gpu/gate.cu \
  src/gpu/launch.cu \
  src/gpu/mapped.cu \
  src/gpu/merger.cu \
  src/gpu/module.cu \
  src/gpu/preload.cu \
  src/gpu/queues.cu \
  src/gpu/resident.cu \
  src/gpu/runtime.cu \
  src/gpu/stream.cu \
  src/gpu/stream_pool.cu
gpu_sources = $(gpu_kernel_sources) src/gpu/host_side.cu

# The files with no kernel are compiled as one. Apart, each would spend seconds on the vendor's
# headers, and again for every architecture.
src/gpu/host_side.cu: $(gpu_host_sources)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)printf '#include "%s"\n' $(gpu_host_sources:src/%=%) >$@

gpu_headers = src/gpu/checkpoints.h src/gpu/coding.h src/gpu/coding_kernel.h \
  src/gpu/custom.h src/gpu/engine.h src/gpu/event.h src/gpu/footprint.h src/gpu/host_services.h \
  src/gpu/gate.h src/gpu/gate_kernel.h src/gpu/kernels.h src/gpu/launch.h src/gpu/mapped.h \
  src/gpu/merger.h src/gpu/preload.h src/gpu/record.h src/gpu/resident.h src/gpu/runtime.h \
  src/gpu/queues.h src/gpu/stream.h src/gpu/stream_pool.h src/gpu/team_kernels.h
EXTRA_DIST += $(gpu_kernel_sources) $(gpu_host_sources) $(gpu_headers)
# Listed here, since hipcc takes the argument of -MT for an archive.
gpu_prerequisites = config.h $(gpu_headers) include/sheaf/sheaf.h $(kernel_HEADERS) $(core_headers)

# Libtool mangles -Xcompiler, so nvcc is told to pass on the flags that it does not know.
gpu_compile = $(LIBTOOL) $(AM_V_lt) --tag=CXX --mode=compile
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

CLEANFILES += src/gpu/host_side.cu src/gpu/*.targets src/gpu/*.lo src/gpu/.libs/*.o

# The C++ compiler links each module, which a source that is never built tells automake.
module_flags = -module -avoid-version -shared $(export_flags)
pkglib_LTLIBRARIES =

if HAVE_CUDA
pkglib_LTLIBRARIES += libsheaf_cuda.la
libsheaf_cuda_la_SOURCES =
nodist_EXTRA_libsheaf_cuda_la_SOURCES = link_as.cc
libsheaf_cuda_la_DEPENDENCIES = $(gpu_sources:.cu=.cuda.lo) src/liberror.la
libsheaf_cuda_la_LIBADD = $(libsheaf_cuda_la_DEPENDENCIES) $(CUDA_LIBS)
libsheaf_cuda_la_LDFLAGS = $(module_flags)
endif

if HAVE_HIP
pkglib_LTLIBRARIES += libsheaf_hip.la
libsheaf_hip_la_SOURCES =
nodist_EXTRA_libsheaf_hip_la_SOURCES = link_as.cc
libsheaf_hip_la_DEPENDENCIES = $(gpu_sources:.cu=.hip.lo) src/liberror.la
libsheaf_hip_la_LIBADD = $(libsheaf_hip_la_DEPENDENCIES) $(HIP_LIBS)
libsheaf_hip_la_LDFLAGS = $(module_flags)
endif
