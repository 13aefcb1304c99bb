// What does not depend on a back end: names, versions, parameters and messages.
#include <cstring>
#include <set>
#include <thread>

#include "support/expect.h"
#include "support/oracle.h"

namespace sheaf::test {
namespace {

// The first test, so that these are the library's first calls.
TEST(Library, FirstUseFromManyThreads) {
  std::atomic<int> waiting{16};
  std::vector<std::thread> threads;
  threads.reserve(16);
  for (int t = 0; t < 16; ++t) {
    threads.emplace_back([&waiting, t] {
      std::vector<int> values(100, t);
      --waiting;
      EXPECT_TRUE(eventually([&] { return waiting == 0; }));
      EXPECT_OK(sheaf_reduce_strided(nullptr, values.data(), values.data(), values.data(), 2, 0,
                                     values.size(), SHEAF_INT32, SHEAF_SUM, 1));
      EXPECT_EQ(values, std::vector<int>(100, 3 * t));
      int count = 0;
      const sheaf_status_t status = sheaf_device_count(t % 2 == 0 ? SHEAF_CUDA : SHEAF_HIP, &count);
      EXPECT_TRUE(status == SHEAF_OK || gives(status, SHEAF_ERR_NO_DEVICE, " "));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Library, Version) {
  EXPECT_EQ(sheaf_version(), unsigned{SHEAF_VERSION});
  EXPECT_EQ(sheaf_version_string(), std::to_string(SHEAF_VERSION_MAJOR) + "." +
                                        std::to_string(SHEAF_VERSION_MINOR) + "." +
                                        std::to_string(SHEAF_VERSION_PATCH));
}

// Programs hold these numbers, so they never change.
TEST(Library, NamesFollowTheEnums) {
  std::string names;
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    names += std::to_string(dtype) + sheaf_dtype_name(dtype) + " ";
    EXPECT_EQ(sheaf_dtype_size(dtype), oracle::size_of(dtype));
  }
  for (const sheaf_op_t op : oracle::operators_for(SHEAF_INT8)) {
    names += std::to_string(op) + sheaf_op_name(op) + " ";
  }
  for (const sheaf_backend_t backend : {SHEAF_CPU, SHEAF_CUDA, SHEAF_HIP}) {
    names += std::to_string(backend) + sheaf_backend_name(backend) + " ";
  }
  EXPECT_EQ(names,
            "0int8 1int16 2int32 3int64 4uint8 5uint16 6uint32 7uint64 8float8_e4m3 9float8_e5m2 "
            "10float16 11bfloat16 12float32 13float64 14complex64 15complex128 "
            "0sum 1prod 2min 3max 4avg 5land 6lor 7lxor 8band 9bor 10bxor 0cpu 1cuda 2hip ");
}

TEST(Library, UnknownValuesHaveNoName) {
  EXPECT_EQ(sheaf_dtype_name(static_cast<sheaf_dtype_t>(16)), nullptr);
  EXPECT_EQ(sheaf_op_name(static_cast<sheaf_op_t>(11)), nullptr);
  EXPECT_EQ(sheaf_backend_name(static_cast<sheaf_backend_t>(3)), nullptr);
  EXPECT_EQ(sheaf_dtype_size(SHEAF_DTYPE_SENTINEL), 0U);
  EXPECT_EQ(sheaf_op_supported(SHEAF_DTYPE_SENTINEL, SHEAF_SUM), 0);
  EXPECT_EQ(sheaf_op_supported(SHEAF_INT8, SHEAF_OP_SENTINEL), 0);
}

TEST(Library, EachStatusHasItsOwnString) {
  std::set<std::string> strings = {sheaf_status_string(SHEAF_STATUS_SENTINEL)};
  for (int status = SHEAF_ERR_PEER; status <= SHEAF_IN_PROGRESS; ++status) {
    EXPECT_TRUE(strings.insert(sheaf_status_string(static_cast<sheaf_status_t>(status))).second);
  }
}

TEST(Library, MessagesBelongToTheirThread) {
  EXPECT_INVALID(sheaf_mark(nullptr, nullptr), "ticket");
  std::thread([] {
    EXPECT_STREQ(sheaf_last_error(), "");
    EXPECT_INVALID(sheaf_cpu_isa(nullptr), "name");
  }).join();
  EXPECT_OK(sheaf_sync(nullptr));
  EXPECT_STREQ(sheaf_last_error(), "ticket is NULL");
}

TEST(Library, DeviceQueries) {
  int count = 0;
  char name[4] = {'x', 'x', 'x', 'x'};
  EXPECT_OK(sheaf_device_count(SHEAF_CPU, &count));
  EXPECT_EQ(count, 1);
  EXPECT_OK(sheaf_device_name(SHEAF_CPU, SHEAF_CURRENT_DEVICE, name, 3));
  EXPECT_EQ(std::strlen(name), 2U);
  EXPECT_EQ(name[3], 'x');
  EXPECT_INVALID(sheaf_device_count(SHEAF_CPU, nullptr), "count is NULL");
  EXPECT_INVALID(sheaf_device_count(SHEAF_BACKEND_SENTINEL, &count), "backend is");
  EXPECT_INVALID(sheaf_device_name(SHEAF_CPU, 0, name, 0), "size is 0");
  EXPECT_ERROR(sheaf_device_name(SHEAF_CPU, 1, name, 4), SHEAF_ERR_NO_DEVICE, "device is 1");
}

// The parameters, followed by room for the fields of some later release.
struct GrownParams {
  sheaf_executor_params_t known{sizeof known, SHEAF_CPU, SHEAF_MODE_DIRECT, 0, nullptr, 0, 0, 0};
  uint64_t later = 0;
};

template <class Change>
sheaf_status_t create_with(Change change) {
  GrownParams params;
  change(params);
  sheaf_executor_t* ex = nullptr;
  const sheaf_status_t status = sheaf_executor_create(&params.known, &ex);
  EXPECT_EQ(ex != nullptr, status == SHEAF_OK);
  EXPECT_OK(sheaf_executor_destroy(ex));
  return status;
}

TEST(Parameters, OnlyTheStructsOwnSizeIsTaken) {
  EXPECT_OK(create_with([](GrownParams&) {}));
  for (const size_t size : {size_t{0}, sizeof(sheaf_executor_params_t) - 1, sizeof(GrownParams)}) {
    EXPECT_INVALID(create_with([&](GrownParams& p) { p.known.size = size; }), "size is");
  }
}

TEST(Parameters, BadFieldsAreNamed) {
  sheaf_executor_t* ex = nullptr;
  const GrownParams params;
  EXPECT_INVALID(sheaf_executor_create(nullptr, &ex), "params is NULL");
  EXPECT_INVALID(sheaf_executor_create(&params.known, nullptr), "ex is NULL");
  EXPECT_INVALID(create_with([](GrownParams& p) { std::memset(&p.known.backend, 0xFF, 4); }),
                 "backend is -1");
  EXPECT_INVALID(create_with([](GrownParams& p) { p.known.mode = SHEAF_MODE_SENTINEL; }), "mode");
  EXPECT_INVALID(create_with([](GrownParams& p) { p.known.device = -2; }), "device is -2");
  EXPECT_INVALID(create_with([](GrownParams& p) { p.known.flags = 2; }), "flags is 0x2");
  EXPECT_INVALID(create_with([](GrownParams& p) { p.known.stream = &p; }), "stream is");
  EXPECT_ERROR(create_with([](GrownParams& p) { p.known.mode = SHEAF_MODE_PERSISTENT; }),
               SHEAF_ERR_UNSUPPORTED, "mode");
  EXPECT_OK(create_with([](GrownParams& p) { p.known.flags = SHEAF_NONBLOCKING; }));
  EXPECT_INVALID(
      create_with([](GrownParams& p) { p.known.mode = SHEAF_MODE_THREAD, p.known.workers = 1025; }),
      "workers is 1025");
  EXPECT_INVALID(create_with([](GrownParams& p) {
                   p.known.mode = SHEAF_MODE_THREAD, p.known.queue_depth = ~0U;
                 }),
                 "queue_depth is 4294967295");
}

TEST(Parameters, AMissingDeviceNeverRunsOnTheCpu) {
  for (const sheaf_backend_t backend : {SHEAF_CUDA, SHEAF_HIP}) {
    int count = 0;
    const sheaf_status_t found = sheaf_device_count(backend, &count);
    EXPECT_EQ(found, count > 0 ? SHEAF_OK : SHEAF_ERR_NO_DEVICE);
    EXPECT_EQ(create_with([&](GrownParams& p) { p.known.backend = backend; }), found);
  }
}

}  // namespace
}  // namespace sheaf::test
