#include "subnetworks/derived/derived.h"

#include <math.h>

#include "adanet/heads/vectorized.h"

enum { KIND, FIRST_FEATURE, SECOND_FEATURE, SKETCH, FIRST_STATISTIC, CENTER, GAIN, ENTRY_COUNT };
_Static_assert((int)ENTRY_COUNT == (int)DERIVED_ENTRIES, "every entry is stored");

enum { BLOCK = 256 };

static size_t entries_at(const struct derived *derived, int index)
{
    return derived->columns_offset + (size_t)index * ENTRY_COUNT;
}

struct derived_column derived_column_at(const struct derived *derived, const float *parameters,
                                        int index)
{
    const float *entry = parameters + entries_at(derived, index);
    return (struct derived_column){
        {(enum formula_kind)entry[KIND],
         {(int)entry[FIRST_FEATURE], (int)entry[SECOND_FEATURE]},
         (int)entry[SKETCH]},
        (size_t)entry[FIRST_STATISTIC],
        entry[CENTER],
        entry[GAIN],
    };
}

void derived_column_store(const struct derived *derived, float *parameters, int index,
                          struct derived_column column)
{
    float *entry = parameters + entries_at(derived, index);
    entry[KIND] = (float)column.formula.kind;
    entry[FIRST_FEATURE] = (float)column.formula.features[0];
    entry[SECOND_FEATURE] = (float)column.formula.features[1];
    entry[SKETCH] = (float)column.formula.sketch;
    entry[FIRST_STATISTIC] = (float)column.first_statistic;
    entry[CENTER] = column.center;
    entry[GAIN] = column.gain;
}

static bool is_sound(const struct derived *derived, const float *parameters, int index)
{
    const struct encoder *encoder = derived->encoder;
    const float *entry = parameters + entries_at(derived, index);
    for (int i = KIND; i <= FIRST_STATISTIC; i++) {
        float end = entry[KIND] == FORMULA_NONE ? 1 : i == KIND ? FORMULA_KIND_COUNT : 0x1p24f;
        if (!(entry[i] >= 0 && entry[i] < end && entry[i] == floorf(entry[i])))
            return false;
    }
    struct derived_column column = derived_column_at(derived, parameters, index);
    for (int side = 0; side < 2 && column.formula.kind != FORMULA_NONE; side++) {
        bool is_number = side < formula_number_count(column.formula.kind);
        if (column.formula.features[side] >=
            (is_number ? encoder->number_count : encoder->category_count))
            return false;
    }
    return column.formula.sketch < derived->sketch_count &&
           column.first_statistic + formula_cells(encoder, column.formula).count <=
               derived->statistic_count;
}

adanet_status derived_check(const struct derived *derived, const float *parameters,
                            adanet_error *err)
{
    for (int i = 0; i < derived->width; i++)
        if (!is_sound(derived, parameters, i))
            return fail(err, ADANET_ERR_DATA, "derived column %d points outside the table", i);
    return ADANET_OK;
}

VECTORIZED static void squash(float *values, size_t count, float center, float gain, float fill)
{
    for (size_t i = 0; i < count; i++) {
        float z = (values[i] - center) * gain;
        z = rintf(z / (1 + fabsf(z) / DERIVED_LIMIT) * DERIVED_STEPS) / DERIVED_STEPS;
        values[i] = isnan(z) ? fill : z;
    }
}

void derived_scale(const struct derived *derived, struct derived_column column, float *values,
                   size_t count)
{
    squash(values, count, column.center, column.gain, derived->fill);
}

static void write_block(const struct derived *derived, const float *parameters,
                        const struct rows *table, struct row_list rows, float *out)
{
    float first[BLOCK], second[BLOCK];
    uint32_t cells[BLOCK];
    struct formula_inputs inputs = {{first, second}, cells, 0};
    for (int c = 0; c < derived->width; c++) {
        struct derived_column column = derived_column_at(derived, parameters, c);
        float values[BLOCK] = {0};
        if (column.formula.kind != FORMULA_NONE) {
            formula_gather(derived->encoder, column.formula, table, rows, &inputs);
            formula_apply(derived->encoder, column.formula, &inputs,
                          parameters + derived->statistics_offset + column.first_statistic, values);
            derived_scale(derived, column, values, rows.count);
        }
        for (size_t i = 0; i < rows.count; i++)
            out[i * (size_t)derived->width + (size_t)c] = values[i];
    }
}

void derived_values(const struct derived *derived, const float *parameters,
                    const struct rows *table, struct row_list rows, float *out)
{
    for (size_t first = 0; first < rows.count; first += BLOCK) {
        uint32_t items[BLOCK];
        struct row_list block = {items, MIN(rows.count - first, BLOCK)};
        for (size_t i = 0; i < block.count; i++)
            items[i] = rows.items ? rows.items[first + i] : (uint32_t)(first + i);
        write_block(derived, parameters, table, block, out + first * (size_t)derived->width);
    }
}
