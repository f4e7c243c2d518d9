/* A plan's programs, cut up for devices that each hold a run of its layers. */
#pragma once

#include "subnetworks/learners/learner.h"

/* One device's layers. Its state holds just their parameters, in as many copies as the plan's. */
struct device_part {
    int end_layer;
    size_t first, span;   /* of its parameters, within the plan's */
    size_t gradient_span; /* `span`, but the first part has room for all if the recipe clips */
};

/* Words that a segment needs from another part, in a space's terms: see struct operand. */
struct move {
    int from, space;
    size_t block, width;    /* in scratch */
    size_t to_offset, size; /* among the gradients, from the start of the other part's */
};

/* Operations that one part runs in a row, after their moves. */
struct segment {
    int part;
    struct program program;
    const struct move *moves;
    int move_count;
    bool has_loss;
};

struct route {
    struct segment *segments;
    int segment_count;
    int *holders; /* per cache line of a row of scratch: the part that used it last, or -1 */
};

/* Fills one part for each of the spread's devices. */
void parts_choose(const struct plan *plan, const struct spread *spread, struct device_part *parts);

/* The way through the programs, one after another. False if memory ran out. */
bool route_make(const struct plan *plan, const struct device_part *parts, int part_count,
                const struct program *programs, int program_count, struct arena *arena,
                struct route *out);
