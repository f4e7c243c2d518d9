/* The Cholesky factor of a positive definite matrix whose rows come and go. Each change costs a
 * square of the size, where factoring afresh would cost a cube. */
#pragma once

struct cholesky {
    double *lower; /* capacity x capacity, row-major; the caller's */
    int size, capacity;
};

/* Adds a last row and column, given as size + 1 values. Does nothing if the matrix would no longer
 * be positive definite. */
void cholesky_append(struct cholesky *factor, const double *row);
void cholesky_remove(struct cholesky *factor, int index);

/* Replaces `vector` by the x for which matrix * x = vector. */
void cholesky_solve(const struct cholesky *factor, double *vector);
