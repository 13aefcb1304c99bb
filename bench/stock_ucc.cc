#include "stock_ucc.h"

#include <ucc/api/ucc.h>

#include "plugins/ucc/tasks.h"

namespace sheaf::bench {
namespace {

void must_ucc(int status) {
  if (status != 0) throw std::runtime_error("UCC gave status " + std::to_string(status));
}

// Under sheaf_run there is one already.
void* library() {
  static void* const handle = [] {
    void* loaded = dlopen("libucc.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (loaded == nullptr) loaded = dlopen(SHEAF_UCC_LIBDIR "/libucc.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (loaded == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
    return loaded;
  }();
  return handle;
}

template <class Function>
Function* find(const char* name) {
  void* symbol = dlsym(library(), name);
  if (symbol == nullptr) throw std::runtime_error(std::string("UCC has no ") + name);
  return reinterpret_cast<Function*>(symbol);
}

// The first of UCC's values that stands for `wanted`.
template <class Ucc, class Sheaf>
Ucc from_sheaf(Sheaf wanted) {
  for (Ucc value = 0; value < 256; ++value) {
    if (ucc::to_sheaf(value) == wanted) return value;
  }
  throw std::runtime_error("UCC lacks that type or operator");
}

}  // namespace

std::string start_ucc() {
  static const std::string version = [] {
    ucc_lib_config_h config = nullptr;
    ucc_lib_h lib = nullptr;
    ucc_lib_params_t params{};
    params.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCC_THREAD_SINGLE;
    must_ucc(find<decltype(ucc_lib_config_read)>("ucc_lib_config_read")(nullptr, nullptr, &config));
    must_ucc(find<decltype(ucc_init_version)>("ucc_init_version")(UCC_API_MAJOR, UCC_API_MINOR,
                                                                  &params, config, &lib));
    find<decltype(ucc_lib_config_release)>("ucc_lib_config_release")(config);
    return find<decltype(ucc_get_version_string)>("ucc_get_version_string")();
  }();
  return version;
}

UccExecutor::UccExecutor(const std::string& component) {
  ucc::Component& found = *find_component(component);
  calls_ = &calls_of(found);
  const ucc::ExecutorParams params{ucc::ExecutorParams::kHasType, found.type, 0};
  must_ucc(calls_->create(&params, &executor_));
  must_ucc(calls_->start(executor_, nullptr));
}

UccExecutor::~UccExecutor() {
  calls_->stop(executor_);
  calls_->destroy(executor_);
}

Work UccExecutor::work(const Operands& operands) const {
  const Shape& shape = operands.shape;
  ucc::TaskArguments task{};
  task.kind = ucc::kReduceStrided;
  task.strided = {operands.dst,
                  operands.first,
                  operands.first + operands.stride,
                  operands.stride,
                  shape.count(),
                  1,
                  from_sheaf<ucc::Type>(shape.dtype),
                  from_sheaf<ucc::Operator>(shape.op),
                  static_cast<uint16_t>(shape.n_sources - 1)};
  return repeated([task, calls = calls_, executor = executor_] {
    ucc::Task* handle = nullptr;
    must_ucc(calls->post(executor, &task, &handle));
    ucc::Status status = ucc::kInProgress;
    while (status > 0) status = calls->test(handle);
    must_ucc(status);
    must_ucc(calls->release(handle));
  });
}

}  // namespace sheaf::bench
