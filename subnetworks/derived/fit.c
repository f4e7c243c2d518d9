#include "subnetworks/derived/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/data/sharing.h"

/* A cell's target statistic is drawn towards zero as if by this many more rows. */
#define PRIOR_ROWS 10.0

/* In a cell of fewer rows than this, a row would see its own target. There the training rows'
 * owners are dealt into parts, and each gets the statistic of the others. In larger cells that
 * would only let trees tell the parts apart. */
#define CROWDED_ROWS 30.0

enum { PARTS = 5, SCALING_ROWS = 1024 };

struct fitting {
    const struct fold_data *data;
    float *parameters;
    struct arena arena;
    struct row_list sample;
    struct formula_inputs inputs;
    float *values;            /* of one column, for the training rows or the sample */
    struct cell_sums *cells;  /* those of all the rows, and then those of each part */
    struct moments *sketches; /* of the training rows; made when first needed */
};

static float target_statistic(double amount, double weight)
{
    return (float)(amount / (weight + PRIOR_ROWS));
}

/* Also leaves the value of each training row in `values`. */
static void fit_targets(struct fitting *fitting, struct formula formula, float *statistics)
{
    const struct fold_data *data = fitting->data;
    const struct moments *rows = fitting->sketches + (size_t)formula.sketch * data->training.count;
    size_t count = formula_cells(data->derived->encoder, formula).count;
    uint64_t key = random_key(data->key, "parts");
    memset(fitting->cells, 0, (1 + PARTS) * count * sizeof *fitting->cells);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < data->training.count; i++) {
            uint32_t row = data->training.items[i], owner = data->owners ? data->owners[row] : row;
            struct cell_sums *all = &fitting->cells[fitting->inputs.cells[i]];
            struct cell_sums *own = all + (1 + random_below(key, owner, PARTS)) * count;
            if (pass == 1) {
                bool is_crowded = all->weight >= CROWDED_ROWS && !data->owners;
                fitting->values[i] = is_crowded ? target_statistic(all->amount, all->weight)
                                                : target_statistic(all->amount - own->amount,
                                                                   all->weight - own->weight);
            } else if (rows[i].curvature > 0) {
                cell_add(all, -rows[i].gradient, rows[i].curvature, owner);
                cell_add(own, -rows[i].gradient, rows[i].curvature, owner);
            }
        }
    }
    for (size_t c = 0; c < count; c++) {
        const struct cell_sums *all = &fitting->cells[c];
        statistics[c] =
            is_shared(all->owner_count) ? target_statistic(all->amount, all->weight) : 0;
    }
}

static int compare_values(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return first < second ? -1 : first > second;
}

/* From the median, with the `tail` lowest and highest values moved in to the next. */
static double mean_distance(const float *sorted, size_t count, size_t tail)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs((double)sorted[MAX(tail, MIN(i, count - 1 - tail))] - sorted[count / 2]);
    return sum / (double)count;
}

/* Both numbers are coarse, and no row's own. A column that hardly varies gets no gain. */
static void fit_scale(struct fitting *fitting, const float *statistics,
                      struct derived_column *column)
{
    const struct encoder *encoder = fitting->data->derived->encoder;
    float values[SCALING_ROWS];
    formula_gather(encoder, column->formula, fitting->data->table, fitting->sample,
                   &fitting->inputs);
    formula_apply(encoder, column->formula, &fitting->inputs, statistics, values);
    size_t count = 0;
    for (size_t i = 0; i < fitting->sample.count; i++)
        if (isfinite(values[i]))
            values[count++] = values[i];
    if (!is_shared(count))
        return;
    qsort(values, count, sizeof *values, compare_values);
    double spread = mean_distance(values, count, MAX(count / 20, 1));
    spread = spread > 0 ? spread : mean_distance(values, count, 1);
    if (spread > 1e-30 && spread < 1e30) {
        column->center = (float)blur_number(values[count / 2], spread);
        column->gain = ldexpf(0.5f, -ilogb(spread));
    }
}

static void fit_column(struct fitting *fitting, int index)
{
    const struct fold_data *data = fitting->data;
    const struct derived *derived = data->derived;
    struct derived_column column = derived_column_at(derived, fitting->parameters, index);
    struct formula formula = column.formula;
    float *statistics = fitting->parameters + derived->statistics_offset + column.first_statistic;
    if (formula_cells(derived->encoder, formula).count > 0) {
        formula_gather(derived->encoder, formula, data->table, data->training, &fitting->inputs);
        if (formula.kind == FORMULA_TARGET)
            fit_targets(fitting, formula, statistics);
        else
            formula_describe_cells(derived->encoder, formula, &fitting->inputs, data->training,
                                   data->owners, fitting->cells, statistics);
    }
    fit_scale(fitting, statistics, &column);
    derived_column_store(derived, fitting->parameters, index, column);
}

static void hide_own_targets(struct fitting *fitting, int index, float *values)
{
    const struct fold_data *data = fitting->data;
    const struct derived *derived = data->derived;
    struct derived_column column = derived_column_at(derived, fitting->parameters, index);
    formula_gather(derived->encoder, column.formula, data->table, data->training, &fitting->inputs);
    fit_targets(fitting, column.formula,
                fitting->parameters + derived->statistics_offset + column.first_statistic);
    derived_scale(derived, column, fitting->values, data->training.count);
    for (size_t i = 0; i < data->training.count; i++)
        values[data->training.items[i] * (size_t)derived->width + (size_t)index] =
            fitting->values[i];
}

static enum formula_kind kind_at(const struct fitting *fitting, int index)
{
    return derived_column_at(fitting->data->derived, fitting->parameters, index).formula.kind;
}

static adanet_status fit_columns(struct fitting *fitting, float *values, adanet_error *err)
{
    const struct fold_data *data = fitting->data;
    const struct derived *derived = data->derived;
    for (int c = 0; c < derived->width && kind_at(fitting, c) != FORMULA_NONE; c++) {
        TRY(halt_check(data->halt, err));
        if (kind_at(fitting, c) == FORMULA_TARGET && !fitting->sketches)
            fitting->sketches = sketches_new(data, GRADIENTS_OWN, data->training, &fitting->arena);
        if (fitting->arena.failed)
            return fail_memory(err);
        fit_column(fitting, c);
    }
    derived_values(derived, fitting->parameters, data->table,
                   (struct row_list){NULL, data->table->count}, values);
    for (int c = 0; c < derived->width; c++) {
        TRY(halt_check(data->halt, err));
        if (kind_at(fitting, c) == FORMULA_TARGET)
            hide_own_targets(fitting, c, values);
    }
    return ADANET_OK;
}

adanet_status derived_fit(const struct fold_data *data, float *parameters, float *values,
                          adanet_error *err)
{
    struct fitting fitting = {data, .parameters = parameters};
    struct arena *arena = &fitting.arena;
    size_t cells = MIN(data->derived->statistic_count, MAX_CELLS);
    fitting.sample = fold_sample(data, SCALING_ROWS, arena);
    fitting.inputs = formula_inputs_new(data->training.count, arena);
    fitting.values = ARENA_NEW(arena, float, data->training.count);
    fitting.cells = ARENA_NEW(arena, struct cell_sums, (1 + PARTS) * cells);
    adanet_status status = arena->failed ? fail_memory(err) : fit_columns(&fitting, values, err);
    arena_free(arena);
    return status;
}

double derived_bytes(const struct derived *derived, size_t rows)
{
    size_t sketches = derived->statistic_count > 0 ? (size_t)derived->sketch_count : 0;
    return (double)rows *
           ((derived->width + 4.0) * sizeof(float) + (double)(sketches * sizeof(struct moments)));
}
