#include "adanet/data/checks/drift.h"

#include <string.h>

enum { FEW_CELLS = 10, MOST_WARNINGS = 8 };

static size_t count_blank_categories(const struct binding *binding,
                                     const struct input_column *input, const struct rows *rows)
{
    const struct lexicon *lexicon = &binding->encoder->columns[input->column].lexicon;
    struct cells cells = binding_cells(binding, input->column);
    uint32_t missing = binding->encoder->categories[input->category].missing_code;
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++)
        count += rows->codes[row * (size_t)rows->category_count + input->category] == missing &&
                 lexicon_find(lexicon, cell_at(cells, row), &binding->conventions[input->column]) ==
                     CODE_MISSING;
    return count;
}

/* Counts the far numbers, and gives the count of absent ones. */
static size_t add_numbers(struct drift *drift, const struct binding *binding,
                          const struct input_column *input, const struct rows *rows)
{
    const struct number_feature *feature = &binding->encoder->numbers[input->first_number];
    float least = feature->knots[0];
    float greatest = feature->knots[feature->knot_count - 1];
    float width = least < greatest ? greatest - least : INFINITY;
    size_t absent = 0;
    for (size_t row = 0; row < rows->count; row++) {
        float x = rows->numbers[row * (size_t)rows->number_count + input->first_number];
        absent += isnan(x) != 0;
        if ((x < least - width || x > greatest + width) && drift->far++ == 0)
            cell_excerpt(binding_cell(binding, input->column, row), drift->first_far);
    }
    return absent;
}

void drift_add(struct drift *drift, const struct binding *binding, const struct input_column *input,
               const struct rows *rows, size_t troubled)
{
    size_t blank = input->type == COLUMN_IMAGE ? 0
                   : input->type == COLUMN_CATEGORICAL
                       ? count_blank_categories(binding, input, rows)
                       : add_numbers(drift, binding, input, rows) - troubled;
    drift->blank += blank;
    drift->troubled += troubled;
    drift->read += rows->count - blank - troubled;
}

static bool was_never_missing(const struct encoder *encoder, const struct input_column *input)
{
    if (input->type == COLUMN_IMAGE)
        return false;
    return input->number_count == 0 ? encoder->columns[input->column].is_complete
                                    : !encoder->numbers[input->first_number].has_missing;
}

/* The block's first cell that is not blank, and whether another differs from it. */
static const adanet_value *first_filled(const struct binding *binding, int column, bool *varies)
{
    const adanet_value *first = NULL;
    for (size_t row = 0; row < binding->reader->block.rows; row++) {
        const adanet_value *cell = binding_cell(binding, column, row);
        if (kind_is_blank(cell_read(cell, &binding->conventions[column]).kind))
            continue;
        first = first ? first : cell;
        *varies |= !first->text || !cell->text || strcmp(first->text, cell->text) != 0;
    }
    return first;
}

static adanet_status refuse(const struct binding *binding, const struct input_column *input,
                            const adanet_value *cell, adanet_error *err)
{
    bool is_date = input->type == COLUMN_DATETIME;
    struct conventions lenient = binding->conventions[input->column];
    lenient.decimal_given = lenient.order_given = false;
    const char *advice = binding->reader->format == &delimited_format
                             ? "mend them, check `data.delimiter` and `data.header`, or name them "
                               "with `data.missing`"
                             : "mend them, or name them with `data.missing`";
    if (cell_read(cell, &lenient).kind == (is_date ? CELL_DATE : CELL_NUMBER))
        advice = is_date ? "check `data.date_order`" : "check `data.decimal`";
    return fail(err, ADANET_ERR_DATA,
                "%s: column '%s' held %s in training, but here only cells such as '%s'; %s",
                binding->reader->input.name, SHOWN(input), is_date ? "dates or times" : "numbers",
                CELL_EXCERPT(cell), advice);
}

adanet_status drift_check(const struct drift *drifts, const struct binding *binding,
                          adanet_error *err)
{
    const struct encoder *encoder = binding->encoder;
    bool read_nothing = true;
    for (int i = 0; i < encoder->input_count; i++)
        read_nothing &= drifts[i].read == 0 && !input_is_only_bag(&encoder->inputs[i]);
    for (int i = 0; i < encoder->input_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        if (input->type == COLUMN_CATEGORICAL || drifts[i].read > 0 || drifts[i].troubled == 0)
            continue;
        /* A few strays prove little, as does one remark throughout a column that had gaps. */
        bool is_amiss = was_never_missing(encoder, input);
        const adanet_value *cell = first_filled(binding, input->column, &is_amiss);
        if (cell && (read_nothing || (is_amiss && drifts[i].troubled >= FEW_CELLS)))
            return refuse(binding, input, cell, err);
    }
    return ADANET_OK;
}

void drift_warn(const struct drift *drifts, const struct encoder *encoder,
                const adanet_observer *observer)
{
    int columns = 0;
    for (int i = 0; i < encoder->input_count; i++) {
        const struct drift *drift = &drifts[i];
        size_t blank = was_never_missing(encoder, &encoder->inputs[i]) ? drift->blank : 0;
        if (blank + drift->far == 0 || ++columns > MOST_WARNINGS)
            continue;
        const char *name = EXCERPT(encoder->inputs[i].name);
        if (drift->far > 0)
            observer_tell(observer, ADANET_WARNING,
                          "column '%s' is far outside its training range in %zu of the rows, as "
                          "with '%s'; check its unit",
                          name, drift->far, drift->first_far);
        if (blank > 0)
            observer_tell(observer, ADANET_WARNING,
                          "column '%s' is missing in %zu of the rows but never was in training, so "
                          "the model has not learnt what that means",
                          name, blank);
    }
    if (columns > MOST_WARNINGS)
        observer_tell(observer, ADANET_WARNING,
                      "columns with far or newly missing values, besides those above: %d",
                      columns - MOST_WARNINGS);
}
