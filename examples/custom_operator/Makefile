# Needs only an installed Sheaf that pkg-config finds.
#   make GPU=none|cuda|hip check    builds, and verifies the results
#   make clean
GPU ?= none
PKG_CONFIG ?= pkg-config
NVCC ?= $(firstword $(shell command -v nvcc) /usr/local/cuda/bin/nvcc)
HIPCC ?= $(firstword $(shell command -v hipcc) /opt/rocm/bin/hipcc)
CUDA_ARCH ?= sm_80
HIP_ARCH ?= gfx90a
CFLAGS ?= -O2
CXXFLAGS ?= -O2

ifneq ($(MAKECMDGOALS),clean)
ifneq ($(shell $(PKG_CONFIG) --exists sheaf && echo found),found)
$(error pkg-config does not find sheaf; add its lib/pkgconfig to PKG_CONFIG_PATH)
endif
sheaf_flags := $(shell $(PKG_CONFIG) --cflags sheaf)
sheaf_libs := $(shell $(PKG_CONFIG) --libs sheaf)
libdir := $(shell $(PKG_CONFIG) --variable=libdir sheaf)
endif

# No compiler may fuse a product into a sum, or the back ends could differ in the last bit.
ifeq ($(GPU),none)
compile = $(CXX) $(CXXFLAGS) -ffp-contract=off
link = $(CXX) $(LDFLAGS) -Wl,-rpath,$(libdir)
else ifeq ($(GPU),cuda)
compile = $(NVCC) -O2 -arch=$(CUDA_ARCH) --fmad=false -Xcompiler=-ffp-contract=off -x cu
link = $(NVCC) -arch=$(CUDA_ARCH) -Xlinker=-rpath,$(libdir)
relocatable = -rdc=true
else ifeq ($(GPU),hip)
compile = $(HIPCC) -O2 --offload-arch=$(HIP_ARCH) -ffp-contract=off -x hip
# Device code must be linked by the lld of the compiler's own release, which lies beside it.
llvm = $(dir $(realpath $(firstword $(wildcard \
  $(shell $(HIPCC) --offload-arch=$(HIP_ARCH) -print-resource-dir 2>/dev/null)/../../../bin/lld))))
link = $(HIPCC) --offload-arch=$(HIP_ARCH) -fgpu-rdc --hip-link $(addprefix -B,$(llvm)) \
  -Wl,-z,noexecstack -Wl,-rpath,$(libdir)
relocatable = -fgpu-rdc
else
$(error GPU is '$(GPU)'; the choices are none, cuda, hip)
endif

out := build-$(GPU)

$(out)/argmax: $(addprefix $(out)/,main.o by_template.o by_extern.o definition.o)
	$(link) $^ $(sheaf_libs) -o $@

$(out)/main.o: main.c argmax.h | $(out)
	$(CC) -std=c99 $(CFLAGS) $(sheaf_flags) -c $< -o $@

# Only the extern route needs relocatable device code.
$(out)/by_extern.o $(out)/definition.o: extra = $(relocatable)
$(out)/%.o: %.cc argmax.h rule.h | $(out)
	$(compile) -std=c++17 $(extra) $(sheaf_flags) -c $< -o $@

$(out):
	mkdir -p $@

.PHONY: check clean
check: $(out)/argmax
	$(out)/argmax $(GPU)

clean:
	rm -rf build-none build-cuda build-hip
