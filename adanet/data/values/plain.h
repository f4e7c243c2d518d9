/* The quick way to read the numbers that programs write, such as -12.5e3, many at a time. */
#pragma once

#include "adanet/data/values/evidence.h"

enum { PLAIN_RUN = 256 };

/* Neighbouring cells of a column that are all finite numbers. */
struct plain_run {
    double values[PLAIN_RUN];
    size_t count;
    size_t forms[FORM_COUNT];
};

/* Reads from row `begin` until `end`, PLAIN_RUN rows, or a cell that needs cell_read(). The two
 * agree on every cell that this one takes. */
void plain_read(struct cells cells, size_t begin, size_t end, const struct conventions *conventions,
                struct plain_run *run);

/* Adds a run's cells, as evidence_add() would one by one. */
void plain_add_evidence(const struct plain_run *run, struct evidence *evidence);
