#include "ensemble/mixture/solver/gram.h"

#include <stddef.h>

#include "adanet/heads/vectorized.h"

/* Taking several rows of A at once spares most loads and stores of the sums. */
enum { ROWS_AT_ONCE = 8, LANES = 8 };

static inline void add_rows(const double *restrict a, int rows, size_t width, double factor,
                            double *restrict out)
{
    for (size_t i = 0; i < width; i++, out += width) {
        double scales[ROWS_AT_ONCE];
        for (int r = 0; r < rows; r++)
            scales[r] = factor * a[r * width + i];
        for (size_t j = 0; j <= i; j++) {
            double sum = out[j];
            for (int r = 0; r < rows; r++)
                sum += scales[r] * a[r * width + j];
            out[j] = sum;
        }
    }
}

VECTORIZED static void add_all_rows(const double *a, int rows, size_t width, double factor,
                                    double *out)
{
    for (; rows >= ROWS_AT_ONCE; rows -= ROWS_AT_ONCE, a += ROWS_AT_ONCE * width)
        add_rows(a, ROWS_AT_ONCE, width, factor, out);
    for (; rows > 0; rows--, a += width)
        add_rows(a, 1, width, factor, out);
}

void gram_add(const double *a, int rows, int width, double factor, double *out)
{
    add_all_rows(a, rows, (size_t)width, factor, out);
}

double vector_dot(const double *a, const double *b, int count)
{
    double lanes[LANES] = {0}, sum = 0;
    int i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

void vector_add(const double *vector, int count, double factor, double *sums)
{
    for (int i = 0; i < count; i++)
        sums[i] += factor * vector[i];
}
