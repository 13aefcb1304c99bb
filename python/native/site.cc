#include "site.h"

#include "tensor.h"

namespace sheaf::python {
namespace {

sheaf_backend_t backend_of(const Array& array) {
  namespace device = nb::device;
  switch (array.device().device_type) {
    case device::cpu::value:
    case device::cuda_host::value:
    case device::rocm_host::value:
      return SHEAF_CPU;
    case device::cuda::value:
    case device::cuda_managed::value:
      return SHEAF_CUDA;
    case device::rocm::value:
      return SHEAF_HIP;
    default:
      refuse(array.label().text() + " is on a device of DLPack type " +
             std::to_string(array.device().device_type) + "; Sheaf runs on the CPU, CUDA and HIP");
  }
}

int ordinal_of(const Array& array) {
  return backend_of(array) == SHEAF_CPU ? 0 : array.device().device_id;
}

std::string device_name(sheaf_backend_t backend, int ordinal) {
  return sheaf_backend_name(backend) + (backend == SHEAF_CPU ? "" : ":" + std::to_string(ordinal));
}

// None stands for the default stream.
uintptr_t stream_handle(nb::handle stream) {
  return stream.is_none() ? 0 : nb::cast<uintptr_t>(stream);
}

}  // namespace

Site::Site(const Array& first)
    : label_(first.label()),
      framework_(&first.framework()),
      backend_(backend_of(first)),
      device_(ordinal_of(first)) {
  if (framework_->is_torch) check_not_tracing(label_);
  if (backend_ == SHEAF_CPU) return;
  const nb::object stream = framework_->stream(first.owner());
  stream_ = stream_handle(stream);
  must_wait_ = stream.is_none();
}

void Site::admit(const Array& array) const {
  if (backend_of(array) != backend_ || ordinal_of(array) != device_) {
    refuse(array.label().text() + " is on device " +
           device_name(backend_of(array), ordinal_of(array)) + ", but " + label_.text() +
           " is on " + device_name(backend_, device_));
  }
  if (array.framework().is_torch && !framework_->is_torch) check_not_tracing(array.label());
  if (backend_ == SHEAF_CPU || &array.framework() == framework_) return;
  const nb::object stream = array.framework().stream(array.owner());
  if (stream_handle(stream) != stream_ || (stream.is_none() && !must_wait_)) {
    refuse(array.label().text() + " and " + label_.text() +
           " belong to frameworks that are on different streams");
  }
}

Site::Executor Site::open() const {
  sheaf_executor_t* executor = nullptr;
  if (backend_ != SHEAF_CPU) {
    sheaf_executor_params_t params{};
    params.size = sizeof params;
    params.backend = backend_;
    params.device = device_;
    params.stream = reinterpret_cast<void*>(stream_);
    must(sheaf_executor_create(&params, &executor));
  }
  return {executor, sheaf_executor_destroy};
}

}  // namespace sheaf::python
