#include "ensemble/mixture/solver/cholesky.h"

#include <math.h>
#include <string.h>

#include "ensemble/mixture/solver/gram.h"

static double *row_at(const struct cholesky *factor, int index)
{
    return factor->lower + (size_t)index * factor->capacity;
}

static void substitute_forward(const struct cholesky *factor, double *vector)
{
    for (int i = 0; i < factor->size; i++) {
        const double *row = row_at(factor, i);
        vector[i] = (vector[i] - vector_dot(row, vector, i)) / row[i];
    }
}

static void substitute_back(const struct cholesky *factor, double *vector)
{
    for (int i = factor->size - 1; i >= 0; i--) {
        const double *row = row_at(factor, i);
        vector[i] /= row[i];
        vector_add(row, i, -vector[i], vector);
    }
}

void cholesky_append(struct cholesky *factor, const double *row)
{
    int size = factor->size;
    double *last = memcpy(row_at(factor, size), row, size * sizeof *row);
    substitute_forward(factor, last);
    double pivot = row[size] - vector_dot(last, last, size);
    if (pivot > 0) {
        last[size] = sqrt(pivot);
        factor->size++;
    }
}

/* Without its row, each later one reaches a column past the diagonal. Rotations fold that back. */
void cholesky_remove(struct cholesky *factor, int index)
{
    int size = --factor->size;
    for (int i = index; i < size; i++)
        memcpy(row_at(factor, i), row_at(factor, i + 1), (i + 2) * sizeof(double));
    for (int i = index; i < size; i++) {
        double *diagonal = row_at(factor, i) + i, length = hypot(diagonal[0], diagonal[1]);
        double cosine = diagonal[0] / length, sine = diagonal[1] / length;
        for (int below = i; below < size; below++) {
            double *pair = row_at(factor, below) + i, left = pair[0];
            pair[0] = cosine * left + sine * pair[1];
            pair[1] = cosine * pair[1] - sine * left;
        }
    }
}

void cholesky_solve(const struct cholesky *factor, double *vector)
{
    substitute_forward(factor, vector);
    substitute_back(factor, vector);
}
