/* The step of spec_parse() that turns a list of named layers into a graph. */
#pragma once

#include "subnetworks/spec.h"

/* Resolves each layer's input_names, and puts every layer after its inputs, otherwise keeping their
 * order. Refuses repeated or unknown names, a cycle, and a layer that the last does not need. */
adanet_status spec_connect(struct spec *spec, adanet_error *err);
