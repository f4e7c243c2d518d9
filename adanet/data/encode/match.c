#include "adanet/data/encode/match.h"

#include <string.h>

#include "adanet/data/read/names.h"

#define ROLE(role) (1U << (role))
#define GIVEN_ROLES                                                               \
    (ROLE(ROLE_INPUT) | ROLE(ROLE_PIXEL) | ROLE(ROLE_OFFSET) | ROLE(ROLE_SCALE) | \
     ROLE(ROLE_EXPOSURE))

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
    unsigned unread = ~(GIVEN_ROLES | ROLE(ROLE_TARGET));
    if (match_by_position(binding, 0) ||
        (!with_targets && (match_by_position(binding, ROLE(ROLE_TARGET)) ||
                           match_by_position(binding, ~GIVEN_ROLES))) ||
        match_by_position(binding, unread))
        return ADANET_OK;
    return fail(err, ADANET_ERR_DATA,
                "%s has %zu columns, matched by position for want of a header, but needs the %d "
                "that the model was trained on, with %sthe target",
                reader->input.name, reader->names.count, encoder->column_count,
                with_targets ? "" : "or without ");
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
    if (!role_is_read_in_new_rows(column->role))
        return -1;
    int found = names_find(names, column->name);
    if (found < 0 || strcmp(names->entries[found].text, column->name) == 0)
        return found;
    return fits_another(binding->encoder, column, names->entries[found].text) ? -1 : found;
}

/* LibSVM leaves out a column of zeros, and TFRecord one of missing values. A key that is there, but
 * as a list where training had one value, is not left out. */
static bool is_implied(const struct binding *binding, const struct table_column *column)
{
    const struct reader *reader = binding->reader;
    if (reader->format == &libsvm_format)
        return !binding->encoder->has_header;
    return reader->format == &tfrecord_format && column->role == ROLE_INPUT &&
           tally_find_text(&reader->lists, span_of(column->name)) < 0;
}

/* The file's column of images, if the model reads one, whatever either calls it; else -1. */
static int find_images(const struct binding *binding)
{
    for (size_t i = 0; binding->encoder->image.channels > 0 && i < binding->reader->names.count;
         i++)
        if (reader_declared(binding->reader, (int)i) == DECLARED_IMAGE)
            return (int)i;
    return -1;
}

static adanet_status match_names(const struct binding *binding, bool with_targets,
                                 adanet_error *err)
{
    const struct reader *reader = binding->reader;
    const char *absent = NULL;
    bool has_inputs = false;
    int images = find_images(binding);
    for (int c = 0; c < binding->encoder->column_count; c++) {
        const struct table_column *column = &binding->encoder->columns[c];
        bool needed =
            (ROLE(column->role) & GIVEN_ROLES) || (column->role == ROLE_TARGET && with_targets);
        binding->positions[c] =
            column->type == COLUMN_IMAGE && images >= 0 ? images : find_by_name(binding, column);
        if (column->role == ROLE_TARGET && binding->encoder->target_count == 1 && images >= 0 &&
            binding->positions[c] < 0)
            binding->positions[c] = names_find(&reader->names, "label");
        has_inputs |= column->role == ROLE_INPUT && binding->positions[c] >= 0;
        if (!needed || binding->positions[c] >= 0)
            continue;
        if (!is_implied(binding, column))
            return names_fail(&reader->names, reader->has_header, reader->input.name, column->name,
                              ADANET_ERR_DATA, err);
        absent = absent ? absent : column->name;
    }
    if (!absent || reader->format == &libsvm_format)
        return ADANET_OK;
    if (!has_inputs)
        return names_fail(&reader->names, true, reader->input.name, absent, ADANET_ERR_DATA, err);
    observer_tell(reader->input.observer, ADANET_WARNING,
                  "%s: inputs that no record has, such as '%s', are taken as missing",
                  reader->input.name, EXCERPT(absent));
    return ADANET_OK;
}

/* Some writers of LibSVM count from 0 and others from 1, which only the outermost indices show. */
static adanet_status check_indices(const struct binding *binding, adanet_error *err)
{
    const struct encoder *encoder = binding->encoder;
    const struct reader *reader = binding->reader;
    bool had_zero = false;
    size_t numbered = 0;
    for (int c = 0; c < encoder->column_count; c++) {
        had_zero |= strcmp(encoder->columns[c].name, "feature_0") == 0;
        numbered += is_digit(*encoder->columns[c].name);
    }
    if (!had_zero && names_find(&reader->names, "feature_0") >= 0)
        return fail(err, ADANET_ERR_DATA,
                    "%s has index 0, which training never had; if it counts its features from 0, "
                    "write it again counting from 1, and otherwise remove that index",
                    reader->input.name);
    if (numbered < reader->names.count && is_digit(*reader->names.entries[numbered].text))
        observer_tell(reader->input.observer, ADANET_WARNING,
                      "%s has indices over %zu, which training never had; they are ignored, so "
                      "check that both files number their features alike",
                      reader->input.name, numbered - 1);
    return ADANET_OK;
}

adanet_status match_columns(const struct binding *binding, bool with_targets, adanet_error *err)
{
    const struct encoder *encoder = binding->encoder;
    const struct reader *reader = binding->reader;
    if (reader->names.count == 0) /* an empty file among several */
        return ADANET_OK;
    if (reader->format == &libsvm_format && !encoder->has_header)
        TRY(check_indices(binding, err));
    if (find_images(binding) >= 0)
        return match_names(binding, with_targets, err);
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
    if (*position >= 0 || reader->names.count == 0)
        return ADANET_OK;
    return names_fail(&reader->names, reader->has_header, reader->input.name, name,
                      ADANET_ERR_USAGE, err);
}
