// Holds our declarations against Open MPI's own internal headers, which Debian installs.
#include "open_mpi/layout.h"

#include <ompi_config.h>

#include <ompi/datatype/ompi_datatype.h>
#include <ompi/mca/op/op.h>
#include <ompi/op/op.h>

namespace ours = sheaf::open_mpi;

#define SAME(Ours, our_field, Theirs, their_field) \
  static_assert(offsetof(ours::Ours, our_field) == offsetof(Theirs, their_field))

SAME(Class, instance_bytes, opal_class_t, cls_sizeof);
SAME(Object, references, opal_object_t, obj_reference_count);
SAME(Module, enable, ompi_op_base_module_t, opm_enable);
SAME(Module, op, ompi_op_base_module_t, opm_op);
SAME(Module, handlers, ompi_op_base_module_t, opm_fns);
SAME(Operator, row, ompi_op_t, o_f_to_c_index);
SAME(Operator, handlers, ompi_op_t, o_func.intrinsic.fns);
SAME(Datatype, bytes, opal_datatype_t, size);
SAME(Component, project, ompi_op_base_component_t, opc_version.mca_project_name);
SAME(Component, framework, ompi_op_base_component_t, opc_version.mca_type_name);
SAME(Component, framework_version, ompi_op_base_component_t, opc_version.mca_type_major_version);
SAME(Component, name, ompi_op_base_component_t, opc_version.mca_component_name);
SAME(Component, hooks, ompi_op_base_component_t, opc_version.mca_open_component);
SAME(Component, metadata, ompi_op_base_component_t, opc_data);
SAME(Component, takes_part, ompi_op_base_component_t, opc_init_query);
SAME(Component, offer_module, ompi_op_base_component_t, opc_op_query);
static_assert(sizeof(ours::Object) == sizeof(opal_object_t));
static_assert(sizeof(ours::Component) == sizeof(ompi_op_base_component_t));
static_assert(offsetof(ompi_datatype_t, id) == sizeof(opal_datatype_t));
static_assert(OMPI_OP_BASE_TYPE_MAX <= ours::kMaxSlots);
static_assert(ours::kSuccess == OMPI_SUCCESS && ours::kNotSupported == OMPI_ERR_NOT_SUPPORTED);
