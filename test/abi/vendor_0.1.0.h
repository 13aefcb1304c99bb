// The simulator as a vendor for 0.1.0's kernel headers.
#pragma once

#include "sim/vendor.h"
