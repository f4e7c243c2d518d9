/* Weighted sums of embeddings, and their gradients. */
#include "adanet/compute/bags.h"
#include "adanet/compute/cpu/simd/vector.h"

enum { BAG_VECTORS = 4 };

/* Lists those of the terms from `first` on that count, apart from their use, so that dropout costs
 * no branch. */
INLINE int list_terms(struct bag_reader reader, struct bag_view bag, uint32_t first,
                      struct term out[restrict LEVEL_LIST_SIZE])
{
    uint32_t end = first + MIN(bag.end - first, LEVEL_LIST_SIZE);
    size_t count = 0;
    for (uint32_t i = first; i < end; i++)
        count += bag_term(&reader, &bag, i, &out[count]);
    return (int)count;
}

/* Up to BAG_VECTORS vectors of one row's values, of which the last has `lanes`. */
struct strip {
    float *values;
    struct matrix table;
    int vectors, lanes;
};

INLINE int strip_lanes(struct strip strip, int v)
{
    return v + 1 < strip.vectors ? LANES : strip.lanes;
}

/* Adds the terms' rows to the values or, for the gradient, the values to the terms' rows. */
INLINE void add_strip(struct strip strip, const struct term *terms, int count, bool is_gradient)
{
    vec values[BAG_VECTORS];
    UNROLLED
    for (int v = 0; v < strip.vectors; v++)
        values[v] = vec_load(strip.values + v * LANES, strip_lanes(strip, v));
    for (int i = 0; i < count; i++) {
        float *row = row_of(strip.table, terms[i].index);
        vec factor = vec_set(terms[i].value);
        UNROLLED
        for (int v = 0; v < strip.vectors; v++) {
            vec held = vec_load(row + v * LANES, strip_lanes(strip, v));
            if (is_gradient)
                vec_store(row + v * LANES, vec_fma(factor, values[v], held), strip_lanes(strip, v));
            else
                values[v] = vec_fma(factor, held, values[v]);
        }
    }
    UNROLLED
    for (int v = 0; v < strip.vectors; v++)
        if (!is_gradient)
            vec_store(strip.values + v * LANES, values[v], strip_lanes(strip, v));
}

/* The same for one column. Part of a vector would touch its neighbours' cache lines. */
INLINE void add_column(float *value, struct matrix table, const struct term *terms, int count,
                       bool is_gradient)
{
    float sum = *value;
    for (int i = 0; i < count; i++) {
        float *cell = row_of(table, terms[i].index);
        if (is_gradient)
            *cell += terms[i].value * sum;
        else
            sum += terms[i].value * *cell;
    }
    *value = sum;
}

INLINE void add_terms(float *values, struct matrix table, int units, const struct term *terms,
                      int count, bool is_gradient)
{
    int u = 0;
    for (; u + BAG_VECTORS * LANES <= units; u += BAG_VECTORS * LANES)
        add_strip((struct strip){values + u, corner(table, 0, u), BAG_VECTORS, LANES}, terms, count,
                  is_gradient);
    for (; u + LANES <= units; u += LANES)
        add_strip((struct strip){values + u, corner(table, 0, u), 1, LANES}, terms, count,
                  is_gradient);
    if (u + 1 == units)
        add_column(values + u, corner(table, 0, u), terms, count, is_gradient);
    else if (u < units)
        add_strip((struct strip){values + u, corner(table, 0, u), 1, units - u}, terms, count,
                  is_gradient);
}

/* A batch's rows lie anywhere in a table that may be far larger than the caches. */
INLINE void prefetch_row(const struct bag_reader *reader, const struct op_call *call, int row)
{
    for (int f = 0; row < call->row_count && f < reader->feature_count; f++) {
        struct bag_view bag = bag_of(reader, call, row, f);
        for (size_t i = bag.first; i < bag.end; i += CACHE_LINE / sizeof(struct term))
            __builtin_prefetch(reader->terms + i);
    }
}

INLINE void walk(const struct op *op, const struct op_call *call, bool is_gradient)
{
    const struct bag_reader reader = bags_at(call, op);
    struct matrix table = matrix_at(call, op->bag.table);
    float *used = optional_at(call, op->bag.used).data;
    struct term terms[LEVEL_LIST_SIZE];
    for (int r = 0; r < call->row_count; r++) {
        prefetch_row(&reader, call, r + 1);
        float *values = row_of(matrix_at(call, op->bag.values), r);
        if (!is_gradient)
            memset(values, 0, (size_t)op->columns * sizeof *values);
        for (int f = 0; f < reader.feature_count; f++) {
            struct bag_view bag = bag_of(&reader, call, r, f);
            for (size_t first = bag.first; first < bag.end; first += LEVEL_LIST_SIZE) {
                int count = list_terms(reader, bag, (uint32_t)first, terms);
                add_terms(values, table, op->columns, terms, count, is_gradient);
                for (int i = 0; is_gradient && i < count; i++)
                    used[terms[i].index] = 1;
            }
        }
    }
}

static void bag(const struct op *op, const struct op_call *call)
{
    walk(op, call, false);
}

static void bag_gradient(const struct op *op, const struct op_call *call)
{
    walk(op, call, true);
}

void PER_ISA(install_bags)(struct kernels *kernels)
{
    kernels->run[OP_BAG] = bag;
    kernels->run[OP_BAG_GRADIENT] = bag_gradient;
}
