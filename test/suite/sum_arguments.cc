// Bad operands of the fused sum: each gets a status that names it, and nothing is written.
#include "support/place.h"

namespace sheaf::test {
namespace {

constexpr size_t kCount = 100;

// A sound call, for a test to spoil.
struct Call {
  explicit Call(uint8_t* base)
      : inputs{{SHEAF_FORMAT_BFLOAT16, 3, base, nullptr, 256, 0},
               {SHEAF_FORMAT_MXFP4, 2, base + 1024, base + 1200, 50, 4}},
        addend{SHEAF_FORMAT_FLOAT32, 1, base + 1536, nullptr, 0, 0},
        outputs{{SHEAF_FORMAT_FLOAT32, 1, base + 2048, nullptr, 0, 0},
                {SHEAF_FORMAT_MXFP4, 2, base + 2560, base + 2700, 50, 4}} {
    options.size = sizeof options;
    options.addend = &addend;
    options.non_finite = reinterpret_cast<int32_t*>(base + 3000);
  }

  sheaf_status_t post(sheaf_executor_t* ex) const {
    return sheaf_sum(ex, output_array, n_outputs, input_array, n_inputs, count, &options);
  }

  sheaf_input_t inputs[2];
  sheaf_input_t addend;
  sheaf_output_t outputs[2];
  sheaf_sum_options_t options{};
  const sheaf_input_t* input_array = inputs;
  const sheaf_output_t* output_array = outputs;
  size_t n_inputs = 2;
  size_t n_outputs = 2;
  size_t count = kCount;
};

using Change = std::function<void(Call&)>;
#define CHANGE(statements) [&](Call& c) { statements; }

template <class Pointer>
Pointer* at(uintptr_t address) {
  return reinterpret_cast<Pointer*>(address);
}

TEST_P(OnPlace, SumRefusesBadOperands) {
  const Bytes image(4096, 0x7F);
  uint8_t* base = upload(image);
  const std::pair<const char*, Change> cases[] = {
      {"inputs is NULL", CHANGE(c.input_array = nullptr)},
      {"outputs is NULL", CHANGE(c.output_array = nullptr)},
      {"inputs has no buffer", CHANGE(c.n_inputs = 0)},
      {"inputs has no buffer", CHANGE(c.inputs[0].n = c.inputs[1].n = 0)},
      {"outputs has no buffer", CHANGE(c.n_outputs = 0)},
      {"inputs[1].format is 9", CHANGE(c.inputs[1].format = static_cast<sheaf_format_t>(9))},
      {"outputs[0].format is", CHANGE(c.outputs[0].format = SHEAF_FORMAT_SENTINEL; c.count = 0)},
      {"addend->format is", CHANGE(c.addend.format = SHEAF_FORMAT_SENTINEL)},
      {"addend->n is 2", CHANGE(c.addend.n = 2)},
      {"inputs[1].n is 4294967295", CHANGE(c.inputs[1].n = UINT32_MAX)},
      {"outputs[1].n is 2, after 159", CHANGE(c.inputs[0].n = 155; c.inputs[0].stride = 0)},
      {"options->size is 0", CHANGE(c.options.size = 0)},
      {"options->order is 2", CHANGE(c.options.order = static_cast<sheaf_order_t>(2))},
      {"options->scale_rule is", CHANGE(c.options.scale_rule = SHEAF_SCALE_SENTINEL)},
      {"count is", CHANGE(c.count = SIZE_MAX)},
      {"inputs[0].data is NULL", CHANGE(c.inputs[0].data = nullptr)},
      {"inputs[1].scales is NULL", CHANGE(c.inputs[1].scales = nullptr)},
      {"outputs[1].scales is NULL", CHANGE(c.outputs[1].scales = nullptr)},
      {"addend->data is NULL", CHANGE(c.addend.data = nullptr)},
      {"inputs[0].data is 0x", CHANGE(c.inputs[0].data = base + 1)},
      {"aligned to 4 bytes", CHANGE(c.outputs[0].data = base + 2050)},
      {"inputs[0].stride is 255", CHANGE(c.inputs[0].stride = 255)},
      {"non_finite is 0x", CHANGE(c.options.non_finite = at<int32_t>(uintptr_t(base) + 3002))},
      {"inputs[0].stride is", CHANGE(c.inputs[0].stride = size_t{1} << 63)},
      {"outputs[1].scales_stride is", CHANGE(c.outputs[1].scales_stride = SIZE_MAX - 7)},
      {"overflows an address", CHANGE(c.addend.data = at<void>(UINTPTR_MAX - 15))},
      {"overlaps addend->data", CHANGE(c.outputs[0].data = base + 1540)},
      {"overlaps inputs[0].data + 2 * stride", CHANGE(c.outputs[0].data = base + 512)},
      {"overlaps outputs[1].data + 1 * stride", CHANGE(c.outputs[1].stride = 49)},
      {"overlaps outputs[1].data + 1 * stride",
       CHANGE(c.outputs[1].stride = c.outputs[1].scales_stride = 0)},
      {"overlaps outputs[1].scales + 1 * scales_stride", CHANGE(c.outputs[1].scales_stride = 3)},
      {"overlaps outputs[1].scales", CHANGE(c.outputs[1].scales = base + 2560)},
      // In place needs the same data, scales and format.
      {"overlaps inputs[1].data", CHANGE(c.outputs[1].data = base + 1024)},
      {"overlaps inputs[1].scales", CHANGE(c.outputs[1].scales = base + 1200)},
      {"overlaps inputs[0].data",
       CHANGE(c.outputs[0].data = base; c.outputs[0].format = SHEAF_FORMAT_FLOAT16)},
      {"non_finite (0x", CHANGE(c.options.non_finite = at<int32_t>(uintptr_t(base)))},
      {"overlaps non_finite", CHANGE(c.options.non_finite = at<int32_t>(uintptr_t(base) + 2048))},
  };
  for (const auto& [words, change] : cases) {
    Call call(base);
    change(call);
    EXPECT_INVALID(call.post(ex_), words);
  }
  EXPECT_TRUE(download() == image);
}

TEST_P(OnPlace, SumAcceptsWhatItIgnores) {
  const Bytes image(4096, 0x3C);
  uint8_t* base = upload(image);
  const Change empty[] = {
    CHANGE(c.count = 0),
    CHANGE(c.count = 0; c.inputs[0].data = c.outputs[1].scales = nullptr; c.inputs[0].stride = 1),
  };
  for (const Change& change : empty) {
    Call call(base);
    change(call);
    EXPECT_OK(call.post(ex_));
  }
  EXPECT_TRUE(download() == image);

  ASSERT_OK(Call(base).post(ex_));
  const Bytes wanted = download();
  EXPECT_FALSE(wanted == image);
  const Change harmless[] = {
    CHANGE(c.inputs[0].scales = base + 2048; c.inputs[0].scales_stride = SIZE_MAX),
    CHANGE(c.addend.stride = c.outputs[0].stride = SIZE_MAX),
    CHANGE(c.inputs[0].stride = 0),
    CHANGE(c.options.divisor = 1),
  };
  for (const Change& change : harmless) {
    Call call(upload(image));
    change(call);
    EXPECT_OK(call.post(ex_));
    EXPECT_TRUE(download() == wanted);
  }

  Call without(upload(image));
  without.options.addend = nullptr;
  without.n_inputs = 1;
  ASSERT_OK(without.post(ex_));
  const Bytes alone = download();
  Call with_none(upload(image));
  with_none.addend = with_none.inputs[1] = {SHEAF_FORMAT_SENTINEL, 0, nullptr, nullptr, 1, 1};
  EXPECT_OK(with_none.post(ex_));
  EXPECT_TRUE(download() == alone);
}

TEST_P(OnCpu, FormatsHaveNamesAndSizes) {
  std::string names;
  for (const sheaf_format_t format : oracle::all_formats()) {
    names += sheaf_format_name(format) + std::string(" ");
    for (const size_t count :
         {size_t{0}, size_t{1}, size_t{32}, size_t{33}, (size_t{1} << 40) + 1}) {
      size_t data = 7;
      size_t scales = 7;
      EXPECT_OK(sheaf_format_bytes(format, count, &data, &scales));
      EXPECT_EQ(data, oracle::data_bytes(format, count));
      EXPECT_EQ(scales, oracle::scale_bytes(format, count));
    }
  }
  EXPECT_EQ(names,
            "float32 bfloat16 float16 float8_e4m3 float8_e5m2 mxfp8_e4m3 mxfp8_e5m2 mxfp4 mxint8 ");
  EXPECT_EQ(sheaf_format_name(static_cast<sheaf_format_t>(9)), nullptr);
  size_t bytes = 7;
  EXPECT_INVALID(sheaf_format_bytes(SHEAF_FORMAT_SENTINEL, 1, &bytes, &bytes), "format is");
  EXPECT_INVALID(sheaf_format_bytes(SHEAF_FORMAT_FLOAT32, SIZE_MAX / 2, &bytes, &bytes),
                 "count is");
  EXPECT_EQ(bytes, 7U);
  EXPECT_OK(sheaf_format_bytes(SHEAF_FORMAT_MXFP4, 1, nullptr, nullptr));

  const auto traits_of = [](sheaf_format_t format) {
    sheaf_format_traits_t traits{sizeof traits, 0, 0, {}};
    EXPECT_OK(sheaf_format_describe(format, &traits));
    return std::vector<size_t>{traits.element_bits, traits.block_elements, traits.scale_type};
  };
  EXPECT_EQ(traits_of(SHEAF_FORMAT_MXFP4), (std::vector<size_t>{4, 32, SHEAF_SCALE_TYPE_E8M0}));
  EXPECT_EQ(traits_of(SHEAF_FORMAT_BFLOAT16), (std::vector<size_t>{16, 0, SHEAF_SCALE_TYPE_NONE}));
  sheaf_format_traits_t unsized{};
  EXPECT_INVALID(sheaf_format_describe(SHEAF_FORMAT_MXFP4, &unsized), "size");
  EXPECT_INVALID(sheaf_format_describe(SHEAF_FORMAT_SENTINEL, &unsized), "format is");
}

}  // namespace
}  // namespace sheaf::test
