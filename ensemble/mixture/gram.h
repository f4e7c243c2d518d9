#pragma once

/* Adds factor * A'A to the lower triangle of `out`, which is width x width. A is rows x width.
 *
 * OpenBLAS does this too, but first takes 128 MB for each calling thread, and where there is none
 * to be had it tries for ever. So the solver keeps to its vector routines,
 * which allocate nothing. */
void gram_add(const double *a, int rows, int width, double factor, double *out);
