// The fused sum: against sheaf_reduce's bfloat16 sum, against itself with each option, and on a GPU
// against a copy.
#include <random>
#include <utility>

#include "race.h"
#include "suites.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

constexpr size_t kPatternElements = 1 << 16;

struct SumShape {
  std::string formats() const {
    return std::string(sheaf_format_name(from)) + "_to_" + sheaf_format_name(to);
  }
  std::string size() const {
    const std::string name = size_name(count);
    return std::to_string(n_sources) + "x" + name.substr(0, name.size() - 1);
  }

  sheaf_format_t from;
  sheaf_format_t to;
  uint32_t n_sources;
  size_t count;
};

// n buffers of one format, each with its scales behind its data.
struct Buffers {
  Buffers(sheaf_format_t format, uint32_t n, size_t count) : format(format), n(n) {
    must(sheaf_format_bytes(format, count, &data_bytes, &scale_bytes));
    stride = (data_bytes + scale_bytes + 63) / 64 * 64 + kGap;
  }

  sheaf_input_t input() const { return {format, n, first, first + data_bytes, stride, stride}; }
  sheaf_output_t output() const { return {format, n, first, first + data_bytes, stride, stride}; }
  size_t payload() const { return n * (data_bytes + scale_bytes); }

  // With normal data, whose blocks have the scales and the subnormal codes that real ones have.
  void fill(const Rig& rig, size_t count, float deviation) const {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    std::vector<float> values(std::min(count, kPatternElements));
    Buffers pattern(format, 1, values.size());
    std::vector<uint8_t> encoded(pattern.stride);
    pattern.first = encoded.data();
    const auto repeat = [&](uint8_t* dst, const uint8_t* src, size_t filled, size_t total) {
      must(sheaf_mem_copy(rig.executor(), dst, src, filled));
      for (; filled < total; filled *= 2)
        must(sheaf_mem_copy(rig.executor(), dst + filled, dst, std::min(filled, total - filled)));
    };
    for (uint8_t* buffer = first; buffer != first + n * stride; buffer += stride) {
      for (float& value : values) value = normal(random) * deviation;
      const sheaf_input_t in{SHEAF_FORMAT_FLOAT32, 1, values.data(), nullptr, 0, 0};
      const sheaf_output_t out = pattern.output();
      must(sheaf_sum(nullptr, &out, 1, &in, 1, values.size(), nullptr));
      repeat(buffer, pattern.first, pattern.data_bytes, data_bytes);
      repeat(buffer + data_bytes, pattern.first + pattern.data_bytes, pattern.scale_bytes,
             scale_bytes);
    }
  }

  sheaf_format_t format;
  uint32_t n;
  size_t data_bytes = 0;
  size_t scale_bytes = 0;
  size_t stride;
  uint8_t* first = nullptr;
};

// A sum's buffers, and bfloat16 ones of the same count for sheaf_reduce.
class SumOperands {
 public:
  SumOperands(Rig& rig, const SumShape& shape, size_t n_spare_sets = 0)
      : rig_(rig),
        count_(shape.count),
        sources_(shape.from, shape.n_sources, count_),
        total_(shape.to, 1, count_),
        peer_(SHEAF_FORMAT_BFLOAT16, shape.n_sources + 1, count_),
        weights_(shape.n_sources, 0.3F) {
    const size_t spare_bytes = n_spare_sets * sources_.n * sources_.stride;
    size_t bytes = spare_bytes + sizeof *flag_;
    for (const Buffers* buffers : {&sources_, &total_, &peer_})
      bytes += buffers->n * buffers->stride;
    uint8_t* next = rig.reserve(bytes);
    for (Buffers* buffers : {&sources_, &total_, &peer_}) {
      buffers->first = std::exchange(next, next + buffers->n * buffers->stride);
      buffers->fill(rig, count_, 1);
    }
    spare_ = next;
    flag_ = reinterpret_cast<int32_t*>(next + spare_bytes);
  }

  // The same sum of sources with another deviation, in memory of their own.
  Work of_data(size_t which, float deviation, bool is_weighted) const {
    sheaf_sum_options_t options{};
    options.weights = is_weighted ? weights_.data() : nullptr;
    return sum({spare_sources(which, deviation).input()}, options);
  }

  // The same for sheaf_reduce, of float32 or bfloat16.
  Work reduce_of_data(size_t which, float deviation, sheaf_op_t op, double alpha) const {
    const Buffers other = spare_sources(which, deviation);
    const auto dtype = other.format == SHEAF_FORMAT_FLOAT32 ? SHEAF_FLOAT32 : SHEAF_BFLOAT16;
    return repeated([=] {
      must(sheaf_reduce_strided(rig_.executor(), total_.first, other.first,
                                other.first + other.stride, other.n - 1, other.stride, count_,
                                dtype, op, alpha));
    });
  }

  size_t bytes_moved() const { return sources_.payload() + total_.payload(); }

  Work strided() const { return sum({sources_.input()}, {}); }
  Work listed() const { return listed_with({}); }
  Work tree() const {
    sheaf_sum_options_t options{};
    options.order = SHEAF_ORDER_TREE;
    return listed_with(options);
  }
  Work weighted_and_flagged() const {
    sheaf_sum_options_t options{};
    options.weights = weights_.data();
    options.non_finite = flag_;
    return listed_with(options);
  }

  Work reduce() const {
    std::vector<const void*> list(sources_.n);
    // The very same sources if they can serve, since speed depends on where the pages lie.
    const Buffers& from = sources_.format == peer_.format ? sources_ : peer_;
    for (size_t j = 0; j < list.size(); ++j) list[j] = from.first + j * from.stride;
    return repeated([this, list] {
      must(sheaf_reduce(rig_.executor(), peer_.first + list.size() * peer_.stride, list.data(),
                        list.size(), count_, SHEAF_BFLOAT16, SHEAF_SUM, 1));
    });
  }

  // Moves as many bytes as the sum, over as much memory.
  Work copy() const {
    return repeated([this, half = bytes_moved() / 2 / 64 * 64] {
      rig_.copy(sources_.first + half, sources_.first, half);
    });
  }

 private:
  Buffers spare_sources(size_t which, float deviation) const {
    Buffers other = sources_;
    other.first = spare_ + which * other.n * other.stride;
    other.fill(rig_, count_, deviation);
    return other;
  }

  Work listed_with(const sheaf_sum_options_t& options) const {
    std::vector<sheaf_input_t> inputs;
    inputs.reserve(sources_.n);
    Buffers one = sources_;
    for (one.n = 1; inputs.size() < sources_.n; one.first += one.stride)
      inputs.push_back(one.input());
    return sum(inputs, options);
  }

  Work sum(const std::vector<sheaf_input_t>& inputs, sheaf_sum_options_t options) const {
    options.size = sizeof options;
    return repeated([this, inputs, options, output = total_.output()] {
      must(sheaf_sum(rig_.executor(), &output, 1, inputs.data(), inputs.size(), count_, &options));
    });
  }

  const Rig& rig_;
  size_t count_;
  Buffers sources_;
  Buffers total_;
  Buffers peer_;
  std::vector<float> weights_;
  uint8_t* spare_;
  int32_t* flag_;
};

void record(benchmark::State& state, const Rig& rig, const SumShape& shape, const char* counter,
            const char* measure, double ratio) {
  state.counters[counter] = ratio;
  record_ratio(rig.name() + (": sheaf_sum of " + shape.size()) + ", " + measure, shape.formats(),
               ratio);
}

void race_sum(benchmark::State& state, Rig& rig, const SumShape& shape) {
  const SumOperands operands(rig, shape);
  const Race race(state, rig, {operands.listed(), operands.reduce()});
  state.counters["elements/s"] = static_cast<double>(shape.count) / race.seconds(0);
  record(state, rig, shape, "over_reduce", "over bfloat16 reduce", race.speed_ratio(0, 1));
}

// Apart from sheaf_reduce, whose own buffers would leave the caches cold for whoever came next.
void race_options(benchmark::State& state, Rig& rig, const SumShape& shape) {
  const SumOperands operands(rig, shape);
  enum { kListed, kTree, kWeighted, kStrided };
  const Race race(
      state, rig,
      {operands.listed(), operands.tree(), operands.weighted_and_flagged(), operands.strided()});
  record(state, rig, shape, "tree", "tree over left to right", race.speed_ratio(kTree, kListed));
  record(state, rig, shape, "weighted", "with weights and flag",
         race.speed_ratio(kWeighted, kListed));
  record(state, rig, shape, "strided", "strided over listed", race.speed_ratio(kStrided, kListed));
}

// Many processors take a hundred times as long over a product that meets a subnormal.
template <class MakeWork>
void race_data(benchmark::State& state, Rig& rig, const SumShape& shape, const std::string& job,
               MakeWork make_work) {
  const std::pair<const char*, float> kinds[] = {{"near_1", 1},
                                                 {"zeros", 0},
                                                 {"near_1e-36", 1e-36F},
                                                 {"near_1e-30", 1e-30F},
                                                 {"near_1e36", 1e36F}};
  const SumOperands operands(rig, shape, std::size(kinds));
  std::vector<Work> sums;
  for (const auto& kind : kinds) sums.push_back(make_work(operands, sums.size(), kind.second));
  const Race race(state, rig, sums);
  for (size_t i = 1; i < sums.size(); ++i) {
    const std::string measure = kinds[i].first + job + " over near_1";
    record(state, rig, shape, kinds[i].first, measure.c_str(), race.speed_ratio(i, 0));
  }
}

auto sum_of_data(bool is_weighted) {
  return [=](benchmark::State& state, Rig& rig, const SumShape& shape) {
    race_data(state, rig, shape, is_weighted ? ", weighted," : "",
              [=](const SumOperands& operands, size_t which, float deviation) {
                return operands.of_data(which, deviation, is_weighted);
              });
  };
}

auto reduce_of_data(sheaf_op_t op, double alpha) {
  return [=](benchmark::State& state, Rig& rig, const SumShape& shape) {
    race_data(state, rig, shape, ", by sheaf_reduce,",
              [=](const SumOperands& operands, size_t which, float deviation) {
                return operands.reduce_of_data(which, deviation, op, alpha);
              });
  };
}

void race_sum_and_copy(benchmark::State& state, Rig& rig, const SumShape& shape) {
  const SumOperands operands(rig, shape);
  const Race race(state, rig, {operands.listed(), operands.copy()});
  state.counters["B/s"] = static_cast<double>(operands.bytes_moved()) / race.seconds(0);
  state.counters["share_of_copy"] = race.speed_ratio(0, 1);
  const bool has_blocks = std::max(shape.from, shape.to) >= SHEAF_FORMAT_MXFP8_E4M3;
  const char* job = has_blocks ? "sheaf_sum of block formats" : "sheaf_sum of plain formats";
  if (shape.n_sources == 1) job = shape.to > shape.from ? "a lone encode" : "a lone decode";
  record_ratio(std::string(rig.name()) + ": " + job + " over a copy",
               shape.formats() + "/" + shape.size(), race.speed_ratio(0, 1));
}

}  // namespace

void register_sum(Rig& rig) {
  const auto add = [&rig](const std::string& group, const SumShape& shape, auto race) {
    register_race(group + rig.name() + "/" + shape.formats() + "/" + shape.size(),
                  [=, &rig](benchmark::State& state) { race(state, rig, shape); });
  };
  const size_t long_count = size_t{rig.is_gpu() ? 128U : 32U} << 20;
  constexpr sheaf_format_t kBFloat16 = SHEAF_FORMAT_BFLOAT16;
  constexpr sheaf_format_t kMxFp8 = SHEAF_FORMAT_MXFP8_E4M3;
  for (const auto& [from, to] : {std::pair{kBFloat16, kBFloat16},
                                 {kBFloat16, SHEAF_FORMAT_FLOAT32},
                                 {SHEAF_FORMAT_MXINT8, SHEAF_FORMAT_MXINT8},
                                 {kMxFp8, kMxFp8},
                                 {SHEAF_FORMAT_MXFP4, SHEAF_FORMAT_MXFP4}}) {
    for (const size_t count : {1 << 10, 32 << 10, 512 << 10, 16 << 20, 160 << 20}) {
      add("sum/", {from, to, 8, count}, race_sum);
      if (count <= 16 << 20) add("sum_options/", {from, to, 8, count}, race_options);
    }
    for (const uint32_t n_sources : {2, 80}) add("sum/", {from, to, n_sources, 16 << 20}, race_sum);
    for (const uint32_t n_sources : {2, 8})
      add("sum_copy/", {from, to, n_sources, long_count}, race_sum_and_copy);
  }
  for (int id = SHEAF_FORMAT_FLOAT32; id <= SHEAF_FORMAT_MXINT8 && !rig.is_gpu(); ++id) {
    const auto format = static_cast<sheaf_format_t>(id);
    add("sum_data/", {format, format, 4, 8 << 10}, sum_of_data(false));
    add("sum_data/weighted/", {format, format, 4, 8 << 10}, sum_of_data(true));
    if (format != SHEAF_FORMAT_FLOAT32 && format != kBFloat16) continue;
    add("sum_data/reduce_avg/", {format, format, 4, 8 << 10}, reduce_of_data(SHEAF_AVG, 1));
    add("sum_data/reduce_alpha/", {format, format, 4, 8 << 10}, reduce_of_data(SHEAF_SUM, 0.3));
    add("sum_data/reduce_prod/", {format, format, 4, 8 << 10}, reduce_of_data(SHEAF_PROD, 1));
  }
  // What comes before and after a quantised exchange.
  for (const sheaf_format_t plain : {SHEAF_FORMAT_FLOAT32, kBFloat16}) {
    for (const sheaf_format_t block :
         {kMxFp8, SHEAF_FORMAT_MXFP8_E5M2, SHEAF_FORMAT_MXFP4, SHEAF_FORMAT_MXINT8}) {
      add("sum_copy/", {plain, block, 1, long_count}, race_sum_and_copy);
      add("sum_copy/", {block, plain, 1, long_count}, race_sum_and_copy);
    }
  }
}

}  // namespace sheaf::bench
