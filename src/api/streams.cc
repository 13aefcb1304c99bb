// The calls that order an executor with the caller's own GPU streams.
#include "api/boundary.h"
#include "core/cancellation.h"

using namespace sheaf;

namespace {

// An object of a GPU module's, which only the process that created it can use.
template <class Object>
struct Handle {
  std::unique_ptr<Object> object;
  ProcessStamp process;
};

template <class Public, class Create>
Status create_handle(const Executor* ex, Public** handle, const char* name, Create create) {
  SHEAF_TRY(api::require(handle, name));
  if (ex == nullptr) return refuse_streams();
  return guarded([&] {
    auto created = std::make_unique<Public>();
    SHEAF_TRY(create(&created->object));
    *handle = created.release();
    return SHEAF_OK;
  });
}

template <class Public>
Status check_handle(const Public* handle, const char* name) {
  SHEAF_TRY(api::require(handle, name));
  return handle->process.check(name);
}

template <class Public>
Status destroy_handle(Public* handle, const char* name) {
  if (handle != nullptr) SHEAF_TRY(check_handle(handle, name));
  const NoCancellation no_cancellation;
  delete handle;
  return SHEAF_OK;
}

}  // namespace

struct sheaf_event : Handle<Event> {};
struct sheaf_gate : Handle<Gate> {};

sheaf_status_t sheaf_stream_wait_ticket(sheaf_executor_t* ex, void* stream, sheaf_ticket_t ticket) {
  return api::on_queue(ex, [&](WorkQueue& own) { return own.stream_wait_ticket(ticket, stream); });
}

sheaf_status_t sheaf_executor_wait_stream(sheaf_executor_t* ex, void* stream) {
  return api::on_queue(ex, [&](WorkQueue& own) {
    std::unique_ptr<Event> event;
    SHEAF_TRY(ex != nullptr ? ex->create_event(&event) : refuse_streams());
    SHEAF_TRY(event->record(stream));
    return own.wait_event(std::move(event));
  });
}

sheaf_status_t sheaf_event_create(sheaf_executor_t* ex, sheaf_event_t** event) {
  return create_handle(ex, event, "event", [&](auto* object) { return ex->create_event(object); });
}

sheaf_status_t sheaf_event_record(sheaf_event_t* event, void* stream) {
  SHEAF_TRY(check_handle(event, "event"));
  return event->object->record(stream);
}

sheaf_status_t sheaf_event_test(const sheaf_event_t* event) {
  SHEAF_TRY(check_handle(event, "event"));
  return event->object->test();
}

sheaf_status_t sheaf_event_native(const sheaf_event_t* event, void** native) {
  SHEAF_TRY(check_handle(event, "event"));
  SHEAF_TRY(api::require(native, "native"));
  *native = event->object->native();
  return SHEAF_OK;
}

sheaf_status_t sheaf_event_destroy(sheaf_event_t* event) { return destroy_handle(event, "event"); }

sheaf_status_t sheaf_gate_create(sheaf_executor_t* ex, void* stream, sheaf_gate_t** gate) {
  return create_handle(ex, gate, "gate",
                       [&](auto* object) { return ex->create_gate(stream, object); });
}

sheaf_status_t sheaf_gate_test(const sheaf_gate_t* gate) {
  SHEAF_TRY(check_handle(gate, "gate"));
  return gate->object->test();
}

sheaf_status_t sheaf_gate_open(sheaf_gate_t* gate) {
  SHEAF_TRY(check_handle(gate, "gate"));
  gate->object->open();
  return SHEAF_OK;
}

sheaf_status_t sheaf_gate_destroy(sheaf_gate_t* gate) { return destroy_handle(gate, "gate"); }
