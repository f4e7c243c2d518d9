#include "ensemble/export/onnx/derived.h"

#include <math.h>

/* The columns of one kind, as lists. */
struct run {
    struct onnx *onnx;
    const struct onnx_table *table;
    int count;
    int *features[2];
    int64_t *strides, *firsts;
    float *centers, *gains;
    double *origins, *scales; /* room for the units of either side */
};

static const char *encoded(const struct run *run, int side)
{
    struct onnx *onnx = run->onnx;
    const char *missing = onnx_pick(onnx, run->table->missing, run->features[side], run->count);
    return OP(onnx, "Where", OP(onnx, "Greater", missing, onnx_float(onnx, 0)),
              onnx_float(onnx, NAN),
              onnx_pick(onnx, run->table->numbers, run->features[side], run->count));
}

static const char *snapped(struct onnx *onnx, const char *value, const char *to, const char *slack)
{
    const char *distance = OP(onnx, "Abs", OP(onnx, "Sub", value, to));
    return OP(onnx, "Where", OP(onnx, "LessOrEqual", distance, slack), to, value);
}

static const char *in_own_units(const struct run *run, int side, const char **slack)
{
    struct onnx *onnx = run->onnx;
    for (int i = 0; i < run->count; i++) {
        const struct number_feature *number = &run->table->encoder->numbers[run->features[side][i]];
        run->origins[i] = number->center;
        run->scales[i] = number->scale;
    }
    const char *x = onnx_cast(onnx, encoded(run, side), ONNX__ELEMENT__DOUBLE);
    x = OP(onnx, "Mul", x, onnx_doubles(onnx, run->scales, DIMS(run->count)));
    *slack = OP(onnx, "Mul", OP(onnx, "Abs", x), onnx_double(onnx, ENCODING_SLACK));
    x = OP(onnx, "Add", x, onnx_doubles(onnx, run->origins, DIMS(run->count)));
    return snapped(onnx, x, onnx_double(onnx, 0), *slack);
}

static const char *combined(const struct run *run, const char *operator_name)
{
    struct onnx *onnx = run->onnx;
    const char *a_slack, *a = in_own_units(run, 0, &a_slack);
    const char *b_slack, *b = in_own_units(run, 1, &b_slack);
    b = snapped(onnx, b, a, OP(onnx, "Add", a_slack, b_slack));
    return onnx_cast(onnx, OP(onnx, operator_name, a, b), ONNX__ELEMENT__FLOAT);
}

static const char *looked_up(const struct run *run, bool crosses, const char *statistics)
{
    struct onnx *onnx = run->onnx;
    const char *cells = onnx_pick(onnx, run->table->codes, run->features[1], run->count);
    if (crosses) {
        const char *first = onnx_pick(onnx, run->table->codes, run->features[0], run->count);
        first = OP(onnx, "Mul", first, onnx_integers(onnx, run->strides, DIMS(run->count)));
        cells = OP(onnx, "Add", cells, first);
    }
    cells = OP(onnx, "Mod", cells, onnx_integer(onnx, MAX_CELLS));
    cells = OP(onnx, "Add", cells, onnx_integers(onnx, run->firsts, DIMS(run->count)));
    return onnx_gather(onnx, statistics, cells, 0);
}

static const char *formula_values(const struct run *run, enum formula_kind kind,
                                  const char *statistics)
{
    switch (kind) {
    case FORMULA_DIFFERENCE:
        return combined(run, "Sub");
    case FORMULA_SUM:
        return combined(run, "Add");
    case FORMULA_RATIO:
        return combined(run, "Div");
    case FORMULA_PRODUCT:
        return combined(run, "Mul");
    case FORMULA_EQUAL:
        return combined(run, "Equal");
    case FORMULA_DEVIATION: {
        const char *means = looked_up(run, false, statistics);
        return OP(run->onnx, "Sub", encoded(run, 0), means);
    }
    case FORMULA_FREQUENCY:
    case FORMULA_TARGET:
        return looked_up(run, true, statistics);
    case FORMULA_NUMBER:
    case FORMULA_NONE:
    case FORMULA_KIND_COUNT:
        break;
    }
    return encoded(run, 0);
}

static const char *scaled(const struct run *run, const char *values, float fill)
{
    struct onnx *onnx = run->onnx;
    const char *steps = onnx_float(onnx, DERIVED_STEPS);
    const char *z = OP(onnx, "Sub", values, onnx_floats(onnx, run->centers, DIMS(run->count)));
    z = OP(onnx, "Mul", z, onnx_floats(onnx, run->gains, DIMS(run->count)));
    const char *share = OP(onnx, "Div", OP(onnx, "Abs", z), onnx_float(onnx, DERIVED_LIMIT));
    z = OP(onnx, "Div", z, OP(onnx, "Add", share, onnx_float(onnx, 1)));
    z = OP(onnx, "Div", OP(onnx, "Round", OP(onnx, "Mul", z, steps)), steps);
    return OP(onnx, "Where", OP(onnx, "IsNaN", z), onnx_float(onnx, fill), z);
}

static void add_to_run(struct run *run, struct derived_column column)
{
    for (int side = 0; side < 2; side++)
        run->features[side][run->count] = column.formula.features[side];
    run->strides[run->count] = formula_cells(run->table->encoder, column.formula).stride;
    run->firsts[run->count] = (int64_t)column.first_statistic;
    run->centers[run->count] = column.center;
    run->gains[run->count++] = column.gain;
}

/* Up to the last that is in use; NULL if none is. */
static const char *used_statistics(struct onnx *onnx, const struct derived *derived,
                                   const float *parameters)
{
    size_t end = 0;
    for (int c = 0; c < derived->width; c++) {
        struct derived_column column = derived_column_at(derived, parameters, c);
        size_t count = formula_cells(derived->encoder, column.formula).count;
        end = MAX(end, count ? column.first_statistic + count : 0);
    }
    return end ? onnx_floats(onnx, parameters + derived->statistics_offset, DIMS(end)) : NULL;
}

/* The columns are made kind by kind after one of zeros, and then put in their order. */
const char *onnx_derived(struct onnx *onnx, const struct onnx_table *table,
                         const struct derived *derived, const float *parameters)
{
    struct arena *arena = onnx->arena;
    size_t width = (size_t)derived->width, part_count = 1;
    int *places = ARENA_NEW(arena, int, width), made = 1;
    struct run run = {
        onnx,
        table,
        .features = {ARENA_NEW(arena, int, width), ARENA_NEW(arena, int, width)},
        .strides = ARENA_NEW(arena, int64_t, width),
        .firsts = ARENA_NEW(arena, int64_t, width),
        .centers = ARENA_NEW(arena, float, width),
        .gains = ARENA_NEW(arena, float, width),
        .origins = ARENA_NEW(arena, double, width),
        .scales = ARENA_NEW(arena, double, width),
    };
    const char *statistics = used_statistics(onnx, derived, parameters);
    const char *parts[FORMULA_KIND_COUNT] = {table->zeros};
    for (enum formula_kind kind = FORMULA_NUMBER; kind < FORMULA_KIND_COUNT && !arena->failed;
         kind++) {
        run.count = 0;
        for (int c = 0; c < derived->width; c++) {
            struct derived_column column = derived_column_at(derived, parameters, c);
            if (column.formula.kind == kind) {
                add_to_run(&run, column);
                places[c] = made++;
            }
        }
        if (run.count > 0)
            parts[part_count++] =
                scaled(&run, formula_values(&run, kind, statistics), derived->fill);
    }
    return onnx_pick(onnx, onnx_concat(onnx, parts, part_count), places, derived->width);
}
