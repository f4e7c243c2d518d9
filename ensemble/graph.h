/* What flows between an ensemble's members on one fold. The runner and the exports follow it. */
#pragma once

#include "ensemble/member_internal.h"

/* A value is one member's layer, read by another member or by the mixture. Each int is a value's
 * position. */
struct graph_node {
    const struct member *member;
    int *values; /* per layer; -1 where nothing outside the member reads it */
    int *links;  /* per link layer, what it reads */
    int *offset; /* per term of the member's offset, what it reads */
};

struct graph {
    struct graph_node *nodes; /* each after those that it reads */
    int node_count, value_count;
    int *terms; /* per term of the ensemble's mixture, what it reads */
};

adanet_status graph_new(const struct ensemble *ensemble, struct arena *arena, struct graph *out,
                        adanet_error *err);

/* Marks the layers that the node's values depend on. */
void graph_needed_layers(const struct graph_node *node, bool needed[MAX_LAYERS]);
