#include "subnetworks/derived/formula.h"

#include <math.h>
#include <string.h>

#include "adanet/data/sharing.h"
#include "adanet/heads/vectorized.h"

static const struct {
    int number_count;
    const char *before, *between;
} kinds[FORMULA_KIND_COUNT] = {
    [FORMULA_NONE] = {2, "", ""},
    [FORMULA_NUMBER] = {2, "", ""},
    [FORMULA_DIFFERENCE] = {2, "", " - "},
    [FORMULA_SUM] = {2, "", " + "},
    [FORMULA_RATIO] = {2, "", " / "},
    [FORMULA_PRODUCT] = {2, "", " * "},
    [FORMULA_EQUAL] = {2, "", " = "},
    [FORMULA_DEVIATION] = {1, "", " less its mean by "},
    [FORMULA_FREQUENCY] = {0, "count by ", " and "},
    [FORMULA_TARGET] = {0, "target by ", " and "},
};

int formula_number_count(enum formula_kind kind)
{
    return kinds[kind].number_count;
}

static bool has_one_column(struct formula formula)
{
    return formula.features[0] == formula.features[1] && formula_number_count(formula.kind) != 1;
}

const char *formula_name(const struct encoder *encoder, struct formula formula, struct arena *arena)
{
    const char *names[2], *before = kinds[formula.kind].before;
    for (int i = 0; i < 2; i++)
        names[i] = i < formula_number_count(formula.kind)
                       ? encoder->numbers[formula.features[i]].name
                       : encoder->categories[formula.features[i]].name;
    if (has_one_column(formula))
        return arena_printf(arena, "%s%s%s", before, names[0],
                            formula.kind == FORMULA_EQUAL ? " is present" : "");
    return arena_printf(arena, "%s%s%s%s", before, names[0], kinds[formula.kind].between, names[1]);
}

/* ---- Inputs ---- */

struct cell_layout formula_cells(const struct encoder *encoder, struct formula formula)
{
    int numbers = formula_number_count(formula.kind);
    if (numbers == 2)
        return (struct cell_layout){0};
    uint64_t second = (uint64_t)encoder->categories[formula.features[1]].level_count;
    if (numbers == 1 || has_one_column(formula))
        return (struct cell_layout){0, (uint32_t)MIN(second, MAX_CELLS)};
    uint64_t pairs = second * (uint64_t)encoder->categories[formula.features[0]].level_count;
    return (struct cell_layout){(uint32_t)second, (uint32_t)MIN(pairs, MAX_CELLS)};
}

struct formula_inputs formula_inputs_new(size_t count, struct arena *arena)
{
    return (struct formula_inputs){
        {ARENA_NEW(arena, float, count), ARENA_NEW(arena, float, count)},
        .cells = ARENA_NEW(arena, uint32_t, count),
    };
}

void formula_gather(const struct encoder *encoder, struct formula formula, const struct rows *table,
                    struct row_list rows, struct formula_inputs *out)
{
    out->count = rows.count;
    for (int side = 0; side < formula_number_count(formula.kind); side++) {
        const float *column = table->numbers + formula.features[side];
        for (size_t i = 0; i < rows.count; i++)
            out->numbers[side][i] = column[rows.items[i] * (size_t)table->number_count];
    }
    struct cell_layout layout = formula_cells(encoder, formula);
    for (size_t i = 0; layout.count > 0 && i < rows.count; i++) {
        const uint32_t *codes = table->codes + rows.items[i] * (size_t)table->category_count;
        uint64_t cell = codes[formula.features[1]];
        cell += layout.stride ? (uint64_t)codes[formula.features[0]] * layout.stride : 0;
        out->cells[i] = (uint32_t)(cell % MAX_CELLS);
    }
}

/* ---- Values ---- */

static inline double snapped(double value, double to, double slack)
{
    return fabs(value - to) <= slack ? to : value;
}

static inline __attribute__((always_inline)) void combine_as(enum formula_kind kind,
                                                             const struct number_feature *first,
                                                             const struct number_feature *second,
                                                             const struct formula_inputs *inputs,
                                                             float *restrict out)
{
    const float *restrict x = inputs->numbers[0], *restrict y = inputs->numbers[1];
    for (size_t i = 0; i < inputs->count; i++) {
        double a = x[i] * first->scale, b = y[i] * second->scale;
        double a_slack = fabs(a) * ENCODING_SLACK, b_slack = fabs(b) * ENCODING_SLACK;
        a = snapped(a + first->center, 0, a_slack);
        b = snapped(snapped(b + second->center, 0, b_slack), a, a_slack + b_slack);
        out[i] = (float)(kind == FORMULA_DIFFERENCE ? a - b
                         : kind == FORMULA_SUM      ? a + b
                         : kind == FORMULA_RATIO    ? a / b
                         : kind == FORMULA_PRODUCT  ? a * b
                                                    : a == b);
    }
}

/* Each kind gets a loop of its own, which can be vectorized. */
VECTORIZED static void combine(const struct encoder *encoder, struct formula formula,
                               const struct formula_inputs *inputs, float *out)
{
    const struct number_feature *first = &encoder->numbers[formula.features[0]];
    const struct number_feature *second = &encoder->numbers[formula.features[1]];
    if (formula.kind == FORMULA_DIFFERENCE)
        combine_as(FORMULA_DIFFERENCE, first, second, inputs, out);
    else if (formula.kind == FORMULA_SUM)
        combine_as(FORMULA_SUM, first, second, inputs, out);
    else if (formula.kind == FORMULA_RATIO)
        combine_as(FORMULA_RATIO, first, second, inputs, out);
    else if (formula.kind == FORMULA_PRODUCT)
        combine_as(FORMULA_PRODUCT, first, second, inputs, out);
    else
        combine_as(FORMULA_EQUAL, first, second, inputs, out);
}

void formula_apply(const struct encoder *encoder, struct formula formula,
                   const struct formula_inputs *inputs, const float *statistics, float *out)
{
    int numbers = formula_number_count(formula.kind);
    if (formula.kind == FORMULA_NUMBER)
        memcpy(out, inputs->numbers[0], inputs->count * sizeof *out);
    else if (numbers == 2)
        combine(encoder, formula, inputs, out);
    for (size_t i = 0; numbers < 2 && i < inputs->count; i++) {
        float statistic = statistics[inputs->cells[i]];
        out[i] = numbers ? inputs->numbers[0][i] - statistic : statistic;
    }
}

/* ---- Statistics ---- */

_Static_assert(FEWEST_OWNERS == 2, "a cell remembers only its first owner");

void cell_add(struct cell_sums *cell, double amount, double weight, uint32_t owner)
{
    cell->amount += amount;
    cell->weight += weight;
    if (cell->owner_count == 0)
        cell->first_owner = owner;
    cell->owner_count = MAX(cell->owner_count, 1U + (owner != cell->first_owner));
}

/* Numbers are held within their knots, so that no mean rests on one that lies far out. */
void formula_describe_cells(const struct encoder *encoder, struct formula formula,
                            const struct formula_inputs *inputs, struct row_list rows,
                            const uint32_t *owners, struct cell_sums *scratch, float *statistics)
{
    const struct number_feature *number =
        formula.kind == FORMULA_DEVIATION ? &encoder->numbers[formula.features[0]] : NULL;
    float least = number ? number->knots[0] : 0;
    float greatest = number ? number->knots[number->knot_count - 1] : 0;
    size_t count = formula_cells(encoder, formula).count;
    memset(scratch, 0, count * sizeof *scratch);
    for (size_t i = 0; i < rows.count; i++) {
        float x = number ? inputs->numbers[0][i] : 0;
        if (!isnan(x))
            cell_add(&scratch[inputs->cells[i]], MAX(least, MIN(x, greatest)), 1,
                     owners ? owners[rows.items[i]] : rows.items[i]);
    }
    for (size_t c = 0; c < count; c++) {
        const struct cell_sums *cell = &scratch[c];
        statistics[c] = !is_shared(cell->owner_count) ? 0
                        : number                      ? (float)(cell->amount / cell->weight)
                                                      : (float)log(cell->weight);
    }
}
