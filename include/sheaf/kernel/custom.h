// Operators of your own, in Sheaf's loops. Compile with g++ for the CPU, or with nvcc or hipcc for
// that vendor's GPUs too.
//
//   struct Larger {
//     using Element = float;
//     SHEAF_INLINE float operator()(float a, float b) const { return b > a ? b : a; }
//   };
//   sheaf_op_t op;
//   sheaf::register_operator<Larger>("larger", &op);
#pragma once

#include <sheaf/kernel/custom_host.h>

#ifdef SHEAF_GPU
#include <sheaf/kernel/custom_device.h>
#endif

// Declares `Type function(Type, Type)`, which another source file defines with SHEAF_HOST_DEVICE,
// and a functor that calls it. On a GPU, both files need relocatable device code.
#define SHEAF_EXTERN_OPERATOR(Functor, Type, function)                            \
  SHEAF_EXTERN SHEAF_HOST_DEVICE Type function(Type, Type);                       \
  struct Functor : ::sheaf::kernel::DefinedElsewhere {                            \
    using Element = Type;                                                         \
    SHEAF_INLINE Type operator()(Type a, Type b) const { return function(a, b); } \
    static SHEAF_INLINE bool is_defined() { return SHEAF_IS_DEFINED(function); }  \
  }

namespace sheaf {
namespace kernel {

struct DefinedElsewhere {};

inline namespace SHEAF_VENDOR_NAMESPACE {

template <class Functor>
sheaf_kernels_t host_kernels(const void*) {
  sheaf_kernels_t kernels{};
  kernels.version = SHEAF_VERSION;
  kernels.element_size = sizeof(typename Functor::Element);
  kernels.element_alignment = alignof(typename Functor::Element);
  kernels.is_defined = true;
  kernels.fold = HostLoop<Functor>::run;
  kernels.fold_with_avx2 = HostLoop<Functor>::run_with_avx2;
  return kernels;
}
template <class Functor>
sheaf_kernels_t host_kernels(const DefinedElsewhere*) {
  sheaf_kernels_t kernels = host_kernels<Functor>(static_cast<const void*>(nullptr));
  kernels.is_defined = Functor::is_defined();
  return kernels;
}

#ifdef SHEAF_GPU
template <class Functor>
void add_probe(const void*, sheaf_kernels_t*) {}
template <class Functor>
void add_probe(const DefinedElsewhere*, sheaf_kernels_t* kernels) {
  kernels->launch_probe = DeviceLoop<Functor>::launch_probe;
}

template <class Functor>
void add_device_kernels(sheaf_op_params_t* params) {
  static const sheaf_kernels_t kernels = [params] {
    sheaf_kernels_t made = *params->kernels[SHEAF_CPU];
    made.backend = vendor::kBackend;
    made.preload = DeviceLoop<Functor>::preload;
    made.launch = DeviceLoop<Functor>::launch;
    add_probe<Functor>(static_cast<const Functor*>(nullptr), &made);
    return made;
  }();
  params->kernels[vendor::kBackend] = &kernels;
}
#else
template <class Functor>
void add_device_kernels(sheaf_op_params_t*) {}
#endif

}  // namespace SHEAF_VENDOR_NAMESPACE
}  // namespace kernel

inline namespace SHEAF_VENDOR_NAMESPACE {

// Fills in the element, and the kernels that this compiler makes. To serve both vendors' GPUs with
// one operator, call it on the same `params` from a file of each compiler's.
template <class Functor>
void add_kernels(sheaf_op_params_t* params) {
  using Element = typename Functor::Element;
  static_assert(std::is_empty_v<Functor>, "an operator has no state");
  static_assert(std::is_trivially_copyable_v<Element> && std::is_default_constructible_v<Element>,
                "an element is plain data");
  static const sheaf_kernels_t kernels =
      kernel::host_kernels<Functor>(static_cast<const Functor*>(nullptr));
  params->size = sizeof *params;
  params->element_size = sizeof(Element);
  params->element_alignment = alignof(Element);
  params->kernels[SHEAF_CPU] = &kernels;
  kernel::add_device_kernels<Functor>(params);
}

template <class Functor>
sheaf_status_t register_operator(const char* name, sheaf_op_t* op) {
  sheaf_op_params_t params{};
  params.name = name;
  add_kernels<Functor>(&params);
  return sheaf_op_register(&params, op);
}

}  // namespace SHEAF_VENDOR_NAMESPACE
}  // namespace sheaf
