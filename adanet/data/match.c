#include "adanet/data/match.h"

#include <string.h>

#include "adanet/data/read/names.h"

#define ROLE(role) (1U << (role))

/* Tries the training table's columns in order, less those of the roles `left_out`. */
static bool match_by_position(const struct binding *binding, unsigned left_out)
{
    const struct encoder *encoder = binding->encoder;
    int count = 0;
    for (int c = 0; c < encoder->column_count; c++)
        binding->positions[c] = left_out & ROLE(encoder->columns[c].role) ? -1 : count++;
    return (size_t)count == binding->reader->names.count;
}

static adanet_status match_positions(const struct binding *binding, bool with_targets,
                                     adanet_error *err)
{
    const struct encoder *encoder = binding->encoder;
    const struct reader *reader = binding->reader;
    unsigned unread = ~(ROLE(ROLE_INPUT) | ROLE(ROLE_TARGET));
    if (match_by_position(binding, 0) ||
        (!with_targets && (match_by_position(binding, ROLE(ROLE_TARGET)) ||
                           match_by_position(binding, ~ROLE(ROLE_INPUT)))) ||
        match_by_position(binding, unread))
        return ADANET_OK;
    if (with_targets)
        return fail(
            err, ADANET_ERR_DATA,
            "%s has %zu columns, matched by position for want of a header, but needs the %d "
            "that the model was trained on, with the target",
            reader->input.name, reader->names.count, encoder->column_count);
    return fail(
        err, ADANET_ERR_DATA,
        "%s has %zu columns, matched by position for want of a header, but needs the %d that "
        "the model was trained on, or %d without the target",
        reader->input.name, reader->names.count, encoder->column_count,
        encoder->column_count - encoder->target_count);
}

static bool fits_another(const struct encoder *encoder, const struct table_column *column,
                         const char *name)
{
    for (int c = 0; c < encoder->column_count; c++)
        if (&encoder->columns[c] != column &&
            names_are_alike(span_of(encoder->columns[c].name), span_of(name)))
            return true;
    return false;
}

/* A near match must not be as near to another of the model's columns. */
static int find_by_name(const struct binding *binding, const struct table_column *column)
{
    const struct tally *names = &binding->reader->names;
    if (column->role > ROLE_WEIGHT)
        return -1;
    int found = names_find(names, column->name);
    if (found < 0 || strcmp(names->entries[found].text, column->name) == 0)
        return found;
    return fits_another(binding->encoder, column, names->entries[found].text) ? -1 : found;
}

static adanet_status match_names(const struct binding *binding, bool with_targets,
                                 adanet_error *err)
{
    const struct reader *reader = binding->reader;
    for (int c = 0; c < binding->encoder->column_count; c++) {
        const struct table_column *column = &binding->encoder->columns[c];
        bool needed = column->role == ROLE_INPUT || (column->role == ROLE_TARGET && with_targets);
        binding->positions[c] = find_by_name(binding, column);
        /* LibSVM leaves out a column whose every value is zero. */
        bool implied = reader->format == &libsvm_format && !binding->encoder->has_header;
        if (needed && binding->positions[c] < 0 && !implied)
            return names_fail(&reader->names, reader->has_header, reader->input.name, column->name,
                              ADANET_ERR_DATA, err);
    }
    return ADANET_OK;
}

adanet_status match_columns(const struct binding *binding, bool with_targets, adanet_error *err)
{
    const struct encoder *encoder = binding->encoder;
    const struct reader *reader = binding->reader;
    bool has_names = reader->has_header || reader->format == &libsvm_format;
    if (has_names &&
        (encoder->has_header
             ? reader->has_header
             : !reader->has_header || names_find(&reader->names, encoder->inputs->name) >= 0))
        return match_names(binding, with_targets, err);
    TRY(match_positions(binding, with_targets, err));
    if (reader->has_header)
        observer_tell(reader->input.observer, ADANET_NOTE,
                      "%s is matched by position, as the model was trained without a header",
                      reader->input.name);
    return ADANET_OK;
}

adanet_status match_name(const struct binding *binding, const char *name, int *position,
                         adanet_error *err)
{
    const struct reader *reader = binding->reader;
    *position = names_find(&reader->names, name);
    for (int c = 0; *position < 0 && c < binding->encoder->column_count; c++)
        if (strcmp(binding->encoder->columns[c].name, name) == 0)
            *position = binding->positions[c];
    if (*position >= 0)
        return ADANET_OK;
    return names_fail(&reader->names, reader->has_header, reader->input.name, name,
                      ADANET_ERR_USAGE, err);
}
