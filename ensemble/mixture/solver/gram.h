/* The solver's sums of products. Each adds in one fixed order, so that it gives the same bits on
 * any CPU, which a BLAS does not. */
#pragma once

/* Adds factor * A'A to the lower triangle of `out`, which is width x width. A is rows x width. */
void gram_add(const double *a, int rows, int width, double factor, double *out);

double vector_dot(const double *a, const double *b, int count);

/* Adds factor * `vector` to `sums`. */
void vector_add(const double *vector, int count, double factor, double *sums);
