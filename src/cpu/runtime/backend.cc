#include "cpu/runtime/backend.h"

#include "cpu/runtime/direct_queue.h"
#include "cpu/runtime/engine.h"
#include "cpu/runtime/machine.h"

namespace sheaf::cpu {
namespace {

class HostBackend final : public Backend {
 public:
  Status device_count(int* count) const override {
    SHEAF_TRY(machine().bad_setting.report());
    *count = 1;
    return SHEAF_OK;
  }
  Status current_device(int* device) const override {
    *device = 0;
    return SHEAF_OK;
  }
  Status device_name(int, char* name, size_t size) const override {
    processor_name(name, size);
    return SHEAF_OK;
  }

  Status open_direct_queue(int, void*, Counters& counters,
                           std::unique_ptr<WorkQueue>* queue) const override {
    *queue = std::make_unique<DirectQueue>(&counters);
    return SHEAF_OK;
  }
  Status open_engine(const EngineOptions& options, Counters& counters,
                     std::unique_ptr<Engine>* engine) const override {
    return cpu::open_engine(options, counters, engine);
  }
  Status create_event(int, std::unique_ptr<Event>*) const override { return refuse_streams(); }
  Status create_gate(int, void*, std::unique_ptr<Gate>*) const override { return refuse_streams(); }
  Status load_operator(int, const custom::Operator&) const override { return SHEAF_OK; }
};

}  // namespace

const Backend& backend() {
  static constexpr HostBackend kBackend;
  return kBackend;
}

Status isa_name(const char** name) {
  SHEAF_TRY(machine().bad_setting.report());
  *name = machine().isa;
  return SHEAF_OK;
}

Status coding_method(const char** name) {
  SHEAF_TRY(machine().bad_setting.report());
  *name = machine().uses_gfni ? "gfni" : "tables";
  return SHEAF_OK;
}

}  // namespace sheaf::cpu
