#include "ensemble/mixture/cholesky.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static double *row_at(const struct cholesky *factor, int index)
{
    return factor->lower + (size_t)index * factor->capacity;
}

/* Not by cblas_dtrsv(), which allocates: see gram.h. */
static void substitute_forward(const struct cholesky *factor, double *vector)
{
    for (int i = 0; i < factor->size; i++) {
        const double *row = row_at(factor, i);
        vector[i] = (vector[i] - cblas_ddot(i, row, 1, vector, 1)) / row[i];
    }
}

static void substitute_back(const struct cholesky *factor, double *vector)
{
    for (int i = factor->size - 1; i >= 0; i--) {
        const double *row = row_at(factor, i);
        vector[i] /= row[i];
        cblas_daxpy(i, -vector[i], row, 1, vector, 1);
    }
}

void cholesky_append(struct cholesky *factor, const double *row)
{
    int size = factor->size;
    double *last = memcpy(row_at(factor, size), row, size * sizeof *row);
    substitute_forward(factor, last);
    double pivot = row[size] - cblas_ddot(size, last, 1, last, 1);
    if (pivot > 0) {
        last[size] = sqrt(pivot);
        factor->size++;
    }
}

/* Without its row, each later one reaches a column past the diagonal. Rotations fold that back. */
void cholesky_remove(struct cholesky *factor, int index)
{
    int size = --factor->size, stride = factor->capacity;
    for (int i = index; i < size; i++)
        memcpy(row_at(factor, i), row_at(factor, i + 1), (i + 2) * sizeof(double));
    for (int i = index; i < size; i++) {
        double *diagonal = row_at(factor, i) + i, length = hypot(diagonal[0], diagonal[1]);
        cblas_drot(size - i, diagonal, stride, diagonal + 1, stride, diagonal[0] / length,
                   diagonal[1] / length);
    }
}

void cholesky_solve(const struct cholesky *factor, double *vector)
{
    substitute_forward(factor, vector);
    substitute_back(factor, vector);
}
