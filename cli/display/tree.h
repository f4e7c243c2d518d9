/* Drawing members and their layers as a tree. */
#pragma once

#include "cli/json.h"

/* The members of a model's description, or of a candidate ensemble. */
void print_member_tree(const cJSON *members);

/* The layers of one subnetwork. */
void print_layer_tree(const cJSON *layers);
