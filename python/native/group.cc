// A sheaf_group_t for sheaf.torch. Like PyTorch's own collectives, its calls write to a tensor
// with no word to autograd, so every tensor is imported as if it were only read.
#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <numeric>

#include "array.h"
#include "bindings.h"

namespace sheaf::python {
namespace {

// A Python function from this rank's bytes to all ranks'.
struct Exchange {
  static int call(const void* mine, void* all, size_t bytes, void* context) {
    auto& self = *static_cast<Exchange*>(context);
    if (self.failure) return 1;
    const nb::gil_scoped_acquire locked;
    try {
      const auto gathered = nb::cast<nb::bytes>(self.function(nb::bytes(mine, bytes)));
      if (gathered.size() != self.ranks * bytes) return 1;
      std::memcpy(all, gathered.data(), gathered.size());
      return 0;
    } catch (const std::exception&) {
      self.failure = std::current_exception();
      return 1;
    }
  }

  nb::handle function;
  size_t ranks;
  std::exception_ptr failure;
};

Array on_host(nb::handle tensor, const char* name) {
  Array array(tensor, {name}, Access::kRead);
  if (array.device().device_type == nb::device::cpu::value ||
      array.device().device_type == nb::device::cuda_host::value ||
      array.device().device_type == nb::device::rocm_host::value)
    return array;
  refuse(array.label().text() + " is not in host memory");
}

void check_bytes(const Array& array, size_t wanted) {
  if (array.bytes() == wanted) return;
  refuse(array.label().text() + " has " + std::to_string(array.bytes()) + " bytes, and needs " +
         std::to_string(wanted));
}

class Group {
 public:
  Group(unsigned rank, unsigned ranks, nb::handle function, int timeout_ms)
      : rank_(rank), ranks_(ranks) {
    Exchange exchange{function, ranks, nullptr};
    const sheaf_group_params_t params{sizeof params, rank,      ranks,     Exchange::call,
                                      nullptr,       &exchange, timeout_ms};
    sheaf_group_t* made = nullptr;
    sheaf_status_t status = SHEAF_OK;
    {
      const GilRelease unlocked;
      status = sheaf_group_create(&params, &made);
    }
    if (exchange.failure) std::rethrow_exception(exchange.failure);
    must(status);
    group_.reset(made, sheaf_group_destroy);
  }

  bool is_busy() const { return calls_ != 0; }
  void close() { group_.reset(); }

  void allreduce(nb::handle tensor, nb::handle given_op) {
    const Array array = on_host(tensor, "tensor");
    call(sheaf_group_allreduce, array.data(), array.data(), array.shape().count(), array.dtype(),
         parse_op(given_op), 1.0);
  }

  void reduce(nb::handle tensor, nb::handle given_op, unsigned root) {
    const Array array = on_host(tensor, "tensor");
    call(sheaf_group_reduce, array.data(), array.data(), array.shape().count(), array.dtype(),
         parse_op(given_op), 1.0, root);
  }

  void reduce_scatter(nb::handle output, nb::handle input, const std::vector<size_t>& counts,
                      nb::handle given_op) {
    const Array dst = on_host(output, "output");
    const Array src = on_host(input, "input");
    const size_t element = sheaf_dtype_size(src.dtype());
    if (counts.size() != ranks_) refuse("counts needs one number for each rank");
    check_bytes(dst, counts[rank_] * element);
    check_bytes(src, std::accumulate(counts.begin(), counts.end(), size_t{0}) * element);
    call(sheaf_group_reduce_scatter, dst.data(), src.data(), counts.data(), src.dtype(),
         parse_op(given_op), 1.0);
  }

  void allgather(nb::handle output, nb::handle input) {
    const Array dst = on_host(output, "output");
    const Array src = on_host(input, "input");
    check_bytes(dst, ranks_ * src.bytes());
    call(sheaf_group_allgather, dst.data(), src.data(), src.bytes());
  }

  void alltoall(nb::handle output, nb::handle input) {
    const Array dst = on_host(output, "output");
    const Array src = on_host(input, "input");
    const size_t bytes = src.bytes() / ranks_;
    check_bytes(src, ranks_ * bytes);
    check_bytes(dst, ranks_ * bytes);
    call(sheaf_group_alltoall, dst.data(), src.data(), bytes);
  }

  void broadcast(nb::handle tensor, unsigned root) {
    const Array array = on_host(tensor, "tensor");
    call(sheaf_group_broadcast, array.data(), array.bytes(), root);
  }

  void barrier() { call(sheaf_group_barrier); }

 private:
  template <class Collective, class... Arguments>
  void call(Collective collective, Arguments... arguments) {
    const std::shared_ptr<sheaf_group_t> group = group_;
    if (group == nullptr) raise(SHEAF_ERR_PEER, "the group is closed");
    sheaf_status_t status = SHEAF_OK;
    ++calls_;
    {
      const GilRelease unlocked;
      const std::lock_guard<std::mutex> turn(mutex_);
      status = collective(group.get(), arguments...);
    }
    --calls_;
    must(status);
  }

  const unsigned rank_;
  const unsigned ranks_;
  std::mutex mutex_;  // a second thread's call waits for the first's
  // The GIL guards these.
  std::shared_ptr<sheaf_group_t> group_;
  int calls_ = 0;
};

}  // namespace

void bind_group(nb::module_& module) {
  const nb::call_guard<CallScope> in_call;
  module.attr("MAX_GROUP_RANKS") = SHEAF_MAX_GROUP_RANKS;
  nb::class_<Group>(module, "Group")
      .def(nb::init<unsigned, unsigned, nb::handle, int>(), in_call)
      .def_prop_ro("is_busy", &Group::is_busy)
      .def("close", &Group::close)
      .def("allreduce", &Group::allreduce, in_call)
      .def("reduce", &Group::reduce, in_call)
      .def("reduce_scatter", &Group::reduce_scatter, in_call)
      .def("allgather", &Group::allgather, in_call)
      .def("alltoall", &Group::alltoall, in_call)
      .def("broadcast", &Group::broadcast, in_call)
      .def("barrier", &Group::barrier, in_call);
}

}  // namespace sheaf::python
