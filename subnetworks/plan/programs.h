/* From shapes to programs: where values lie, and the order of the passes. */
#pragma once

#include "subnetworks/plan/compiler.h"

/* Fills the plan's code, once every shape is known. */
void write_programs(struct compiler *compiler);
