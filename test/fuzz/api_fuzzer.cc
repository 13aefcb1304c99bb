// Drives a sequence of calls, sound or not, on one block of memory, and on a model of it. The model
// says which calls must be refused, and the oracle what the others must write.
#include <fuzzer/FuzzedDataProvider.h>
#include <sheaf/sheaf.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/oracle.h"
#include "support/sum_oracle.h"
#include "support/total_oracle.h"

namespace sheaf::test {
namespace {

constexpr size_t kBytes = 1 << 15;
constexpr size_t kLongest = 3000;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s; the last error was: %s\n", what, sheaf_last_error());
  std::abort();
}

uint8_t times(uint8_t a, uint8_t b) {
  unsigned product = 0;
  for (int bit = 7; bit >= 0; --bit)
    product = (product << 1 ^ (product >> 7) * 0x11D) ^ (b >> bit & 1) * a;
  return static_cast<uint8_t>(product);
}

bool meet(size_t a, size_t b, size_t bytes) { return a < b + bytes && b < a + bytes; }

// One buffer of a fused sum, as offsets.
struct Placed {
  bool is(const Placed& other) const {
    return format == other.format && data == other.data &&
           (!oracle::has_blocks(format) || scales == other.scales);
  }

  sheaf_format_t format;
  size_t data;
  size_t scales;
};

struct Span {
  bool meets(const Span& other) const {
    return bytes != 0 && other.bytes != 0 && start < other.start + other.bytes &&
           other.start < start + bytes;
  }

  size_t start;
  size_t bytes;
};

// The destinations are the buffers from `n_inputs` on.
bool is_sound_sum(const std::vector<Placed>& buffers, size_t n_inputs, size_t count, Span flag) {
  bool is_sound = flag.start % sizeof(int32_t) == 0;
  const auto data = [&](size_t j) {
    return Span{buffers[j].data, oracle::data_bytes(buffers[j].format, count)};
  };
  const auto scales = [&](size_t j) {
    return Span{buffers[j].scales, oracle::scale_bytes(buffers[j].format, count)};
  };
  for (size_t j = 0; j < buffers.size(); ++j) {
    is_sound &= buffers[j].data % oracle::data_bytes(buffers[j].format, 1) == 0 &&
                !flag.meets(data(j)) && !flag.meets(scales(j));
    if (j < n_inputs) continue;
    is_sound &= !data(j).meets(scales(j));
    for (size_t i = 0; i < j; ++i) {
      if (i < n_inputs && buffers[i].is(buffers[j])) continue;
      for (const Span& written : {data(j), scales(j)})
        is_sound &= !written.meets(data(i)) && !written.meets(scales(i));
    }
  }
  return is_sound;
}

class Run {
 public:
  Run(const uint8_t* data, size_t size) : input_(data, size), model_(kBytes) {
    auto state = input_.ConsumeIntegral<uint32_t>();
    const auto mask = input_.ConsumeIntegral<uint8_t>();
    for (uint8_t& byte : model_) byte = (state = state * 1664525 + 1013904223) >> 24 & ~mask;
    std::memcpy(memory_, model_.data(), kBytes);
  }

  void play() {
    for (int step = 0; step < 24 && input_.remaining_bytes() > 0; ++step) {
      constexpr void (Run::*kSteps[])() = {&Run::reopen, &Run::reduce, &Run::reduce,  &Run::reduce,
                                           &Run::copy,   &Run::code,   &Run::compare, &Run::sum,
                                           &Run::sum,    &Run::sum,    &Run::total,   &Run::total};
      (this->*input_.PickValueInArray(kSteps))();
    }
    compare();
    require(sheaf_executor_destroy(ex_) == SHEAF_OK, "destroy");
  }

 private:
  size_t between(size_t least, size_t most) { return input_.ConsumeIntegralInRange(least, most); }
  bool seldom() { return between(0, 15) == 15; }
  size_t place(size_t alignment) {
    return between(0, kBytes / 2) / alignment * alignment + (seldom() ? 1 : 0);
  }

  // The simulator's kernels can reach host memory.
  void reopen() {
    compare();  // a direct executor's destroy waits for nothing
    require(sheaf_executor_destroy(ex_) == SHEAF_OK, "destroy");
    ex_ = nullptr;
    sheaf_executor_params_t params{};
    params.size = sizeof params;
    params.backend = static_cast<sheaf_backend_t>(between(0, 1));
    params.mode = static_cast<sheaf_mode_t>(between(0, 2));
    params.workers = between(0, 3);
    params.queue_depth = between(0, 4);
    const bool exists = params.backend != SHEAF_CPU || params.mode != SHEAF_MODE_PERSISTENT;
    require((sheaf_executor_create(&params, &ex_) == SHEAF_OK) == exists, "create");
  }

  void compare() {
    require(sheaf_sync(ex_) == SHEAF_OK, "sync");
    require(std::memcmp(memory_, model_.data(), kBytes) == 0, "the memory differs from the model");
  }

  // A NaN's bits are unspecified, so the model takes the library's.
  void adopt_nans(sheaf_dtype_t part, size_t start, size_t bytes) {
    for (size_t at = start; at < start + bytes && !oracle::is_integer(part);
         at += oracle::size_of(part)) {
      if (!std::isnan(oracle::read(part, &model_[at]))) continue;
      require(sheaf_sync(ex_) == SHEAF_OK && std::isnan(oracle::read(part, memory_ + at)), "a NaN");
      std::memcpy(&model_[at], memory_ + at, oracle::size_of(part));
    }
  }

  void reduce() {
    const sheaf_dtype_t dtype = oracle::all_types()[between(0, 15)];
    const auto op = static_cast<sheaf_op_t>(between(0, 11));
    const sheaf_dtype_t part = oracle::part_of(dtype);
    const size_t alignment = oracle::size_of(part);
    const size_t count = between(0, kLongest) / oracle::size_of(dtype);
    const size_t bytes = count * oracle::size_of(dtype);
    const double alpha = input_.PickValueInArray({1.0, 1.0, 1.0, 1.0 / 3, 0.5, -2.75, 1e-40, 0.0});
    const size_t way = between(0, 2);
    std::vector<size_t> sources(seldom() ? between(120, 140) : between(1, 9));
    const size_t stride = place(alignment) % (kBytes / 3 / sources.size() / 16 * 16);
    for (size_t j = 0; j < sources.size(); ++j)
      sources[j] = way == 0 && j > 1 ? sources[j - 1] + stride : place(alignment);
    const size_t dst = input_.PickValueInArray(
        {sources[between(0, sources.size() - 1)], place(alignment), kBytes - 3072});

    const std::vector<sheaf_op_t> fitting = oracle::operators_for(dtype);
    const bool divides = (op == SHEAF_SUM || op == SHEAF_AVG) && alpha > 0.1;
    bool is_sound = std::count(fitting.begin(), fitting.end(), op) == 1 &&
                    (alpha == 1 || divides || !oracle::is_integer(dtype));
    std::vector<const void*> list;
    std::vector<const uint8_t*> modelled;
    for (const size_t at : sources) {
      is_sound &=
          count == 0 || ((at | dst) % alignment == 0 && (at == dst || !meet(at, dst, bytes)));
      list.push_back(memory_ + at);
      modelled.push_back(&model_[at]);
    }
    const sheaf_reduce_item_t item{memory_ + dst, list.data(), list.size(), count};
    const sheaf_status_t status =
        way == 0   ? sheaf_reduce_strided(ex_, item.dst, list[0], list[1 % list.size()],
                                          list.size() - 1, stride, count, dtype, op, alpha)
        : way == 1 ? sheaf_reduce(ex_, item.dst, item.srcs, item.n_srcs, count, dtype, op, alpha)
                   : sheaf_reduce_batch(ex_, &item, 1, dtype, op, alpha);
    require((status == SHEAF_OK) == is_sound, "the status of a reduction");
    if (!is_sound) return;
    std::vector<uint8_t> result(bytes);
    oracle::reduce(result.data(), modelled, count, dtype, op, alpha);
    std::copy(result.begin(), result.end(), &model_[dst]);
    adopt_nans(part, dst, bytes);
  }

  // An input or an output, which lies from `first` on.
  template <class Operand>
  Operand operand(size_t first, size_t n, size_t count, std::vector<Placed>* buffers) {
    const auto format = static_cast<sheaf_format_t>(between(0, 8));
    const size_t element = oracle::data_bytes(format, 1);
    const size_t data = first + place(element) % 1024;
    const size_t scales = first + 5000 + between(0, 100);
    const size_t stride =
        n > 3 ? element : oracle::data_bytes(format, count) + between(0, 9) * element;
    const size_t scales_stride = between(0, 20);
    for (size_t j = 0; j < n; ++j)
      buffers->push_back({format, data + j * stride, scales + j * scales_stride});
    return {format,       static_cast<uint32_t>(n), memory_ + data, memory_ + scales, stride,
            scales_stride};
  }

  void sum() {
    oracle::Sum model;
    model.count = between(0, 300);
    std::vector<Placed> buffers;
    std::vector<sheaf_input_t> inputs(between(1, 4));
    for (sheaf_input_t& input : inputs) {
      input = operand<sheaf_input_t>(
          between(0, 3000) * 4, seldom() ? between(0, 158) : between(1, 9), model.count, &buffers);
    }
    const size_t n_sources = buffers.size();
    const auto addend = operand<sheaf_input_t>(0, between(0, 1), model.count, &buffers);
    const size_t n_inputs = buffers.size();
    std::vector<sheaf_output_t> outputs(between(1, 2));
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = operand<sheaf_output_t>(seldom() ? 2000 : 20000 + 6000 * i, between(1, 2),
                                           model.count, &buffers);
    }
    if (n_inputs != 0 && between(0, 2) == 2) {
      const Placed same = buffers[between(0, n_inputs - 1)];
      buffers.push_back(same);
      outputs.push_back({same.format, 1, memory_ + same.data, memory_ + same.scales, 0, 0});
    }
    model.weights.resize(between(0, 1) * n_sources);
    for (float& weight : model.weights)
      weight = input_.PickValueInArray({0.3F, -1.0F, 1e-30F, 1e30F, 0.0F});
    model.divisor = input_.PickValueInArray({0U, 4U, 7U, UINT32_MAX});
    model.order = static_cast<sheaf_order_t>(between(0, 1));
    model.scale_rule = static_cast<sheaf_scale_rule_t>(between(0, 1));
    const Span flag = between(0, 1) == 0 ? Span{0, 0} : Span{seldom() ? place(4) : kBytes - 4, 4};
    const sheaf_sum_options_t options{
        sizeof options,
        model.weights.empty() ? nullptr : model.weights.data(),
        model.divisor,
        model.order,
        model.scale_rule,
        &addend,
        flag.bytes == 0 ? nullptr : reinterpret_cast<int32_t*>(memory_ + flag.start)};

    const bool is_sound = n_sources != 0 && buffers.size() <= SHEAF_MAX_SUM_BUFFERS &&
                          (model.count == 0 || is_sound_sum(buffers, n_inputs, model.count, flag));
    require((sheaf_sum(ex_, outputs.data(), outputs.size(), inputs.data(), inputs.size(),
                       model.count, &options) == SHEAF_OK) == is_sound,
            "the status of a sum");
    if (is_sound) follow_sum(model, buffers, n_sources, n_inputs, flag);
  }

  void follow_sum(oracle::Sum& model, const std::vector<Placed>& buffers, size_t n_sources,
                  size_t n_inputs, Span flag) {
    const auto in = [](uint8_t* base, const Placed& buffer) {
      return oracle::Buffer{buffer.format, base + buffer.data, base + buffer.scales};
    };
    for (size_t j = 0; j < buffers.size(); ++j) {
      const oracle::Buffer buffer = in(model_.data(), buffers[j]);
      if (j < n_sources) model.sources.push_back(buffer);
      if (j == n_sources && j < n_inputs) model.addend = buffer;
      if (j >= n_inputs) model.destinations.push_back(buffer);
    }
    if (model.run()) oracle::write_bits(1, flag.bytes, &model_[flag.start]);
    require(sheaf_sync(ex_) == SHEAF_OK, "sync");
    for (size_t j = n_inputs; j < buffers.size(); ++j)
      oracle::adopt_unspecified(in(memory_, buffers[j]), in(model_.data(), buffers[j]),
                                model.count);
  }

  // Adds twice to an empty total. Only its value is specified, so the model takes its words.
  void total() {
    const sheaf_dtype_t dtype = oracle::all_types()[between(7, 15)];
    const size_t size = oracle::size_of(oracle::part_of(dtype));
    oracle::TotalCall call{dtype,        seldom() ? place(8) : kBytes - 2048, place(size), 0, 0,
                           between(0, 5)};
    call.y = input_.PickValueInArray({oracle::TotalCall::kNoY, call.x, place(size)});
    call.count = between(0, kLongest / 2) / oracle::size_of(dtype);
    call.stride = place(size) % 2048;
    const Span words{call.total, call.parts() * sizeof(sheaf_total_t)};
    compare();
    for (uint8_t* base : {memory_, model_.data()}) std::memset(base + words.start, 0, words.bytes);

    const bool has_y = call.y != oracle::TotalCall::kNoY;
    bool is_sound = !oracle::is_integer(dtype) && !(has_y && call.parts() == 2);
    for (size_t row = 0; row < call.rows && call.count != 0; ++row) {
      for (const size_t first : {call.x, has_y ? call.y : call.x}) {
        const Span operand{first + row * call.stride, call.row_bytes()};
        is_sound &= operand.start % size == 0 && words.start % 8 == 0 && !operand.meets(words);
      }
    }
    oracle::Total wanted[2];
    for (int time = 0; time < 2; ++time) {
      require((call.post(ex_, memory_) == SHEAF_OK) == is_sound, "the status of a total");
      if (is_sound) call.add_to(wanted, model_.data());
    }
    if (!is_sound) return;
    require(sheaf_sync(ex_) == SHEAF_OK, "sync");
    sheaf_total_t totals[2] = {};
    std::memcpy(totals, memory_ + words.start, words.bytes);
    require(wanted[0].matches(totals[0]) && wanted[1].matches(totals[1]), "a total");
    std::memcpy(&model_[words.start], totals, words.bytes);

    double any = 0;
    std::memcpy(totals, &model_[call.x], sizeof *totals);
    require(sheaf_total_round(totals, SHEAF_FLOAT64, &any) == SHEAF_OK, "rounding any words");
  }

  void copy() {
    std::vector<sheaf_copy_item_t> items(between(0, 5));
    std::vector<uint8_t> after = model_;
    bool is_sound = true;
    for (sheaf_copy_item_t& item : items) {
      const size_t dst = place(1), src = place(1), bytes = between(0, kLongest);
      item = {memory_ + dst, memory_ + src, bytes};
      is_sound &= dst == src || !meet(dst, src, bytes);
      std::memmove(&after[dst], &after[src], bytes);
    }
    require((sheaf_copy_batch(ex_, items.data(), items.size()) == SHEAF_OK) == is_sound,
            "the status of copies");
    if (is_sound) model_ = after;
  }

  // Encodes, then spoils some shards and asks for them back.
  void code() {
    const size_t k = between(1, 12), m = between(1, 6), len = between(1, 1000);
    const size_t first = between(0, 4000), stride = len + between(0, 200) - (seldom() ? 1 : 0);
    sheaf_code_t* code = nullptr;
    const uint8_t* rows = nullptr;
    const sheaf_matrix_t matrix = input_.PickValueInArray(
        {SHEAF_MATRIX_ISAL_CAUCHY, SHEAF_MATRIX_BACKBLAZE, SHEAF_MATRIX_JERASURE});
    require(sheaf_code_create(k, m, matrix, &code) == SHEAF_OK &&
                sheaf_code_describe(code, nullptr, nullptr, &rows) == SHEAF_OK,
            "a code");
    std::vector<void*> shards;
    for (size_t i = 0; i < k + m; ++i) shards.push_back(memory_ + first + i * stride);
    require((sheaf_encode(ex_, code, shards.data(), len) == SHEAF_OK) == (stride >= len),
            "the status of encode");
    if (stride >= len) {
      for (size_t at = first; at < first + len; ++at) {
        for (size_t i = 0; i < m; ++i) {
          uint8_t& parity = model_[at + (k + i) * stride] = 0;
          for (size_t j = 0; j < k; ++j) parity ^= times(rows[i * k + j], model_[at + j * stride]);
        }
      }
      std::vector<uint8_t> present(k + m, 1);
      for (size_t losses = between(0, m + 1); losses > 0; --losses)
        present[between(0, k + m - 1)] = 0;
      const bool is_enough =
          static_cast<size_t>(std::count(present.begin(), present.end(), 1)) >= k;
      for (size_t i = 0; i < k + m && is_enough; ++i) {
        if (present[i] == 0)
          require(sheaf_copy(ex_, shards[i], memory_ + kBytes - len, len) == SHEAF_OK, "copy");
      }
      require(sheaf_reconstruct(ex_, code, shards.data(), present.data(), len) ==
                  (is_enough ? SHEAF_OK : SHEAF_ERR_UNRECOVERABLE),
              "the status of reconstruct");
    }
    sheaf_code_destroy(code);
  }

  FuzzedDataProvider input_;
  sheaf_executor_t* ex_ = nullptr;
  std::vector<uint8_t> model_;
  alignas(256) uint8_t memory_[kBytes];
};

}  // namespace
}  // namespace sheaf::test

extern "C" SHEAF_API int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sheaf::test::Run(data, size).play();
  return 0;
}
