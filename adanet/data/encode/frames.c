#include "adanet/data/encode/frames.h"

adanet_status frame_add_cell(const struct table_column *column, const adanet_value *cell,
                             const struct conventions *conventions, bool is_scored,
                             struct row_frame *frame, adanet_error *err)
{
    struct reading reading = cell_read(cell, conventions);
    bool is_offset = column->role == ROLE_OFFSET;
    bool is_in_range = is_offset || reading.value > 0 || (reading.value == 0 && !is_scored);
    if (reading.kind != CELL_NUMBER || !isfinite(reading.value) || !is_in_range)
        return fail(err, ADANET_ERR_DATA,
                    "column '%s': a row's %s must be a number%s, not '%s'; mend or remove the row",
                    SHOWN(column), column_role_names[column->role],
                    is_offset   ? ""
                    : is_scored ? " above 0"
                                : ", 0 or more",
                    CELL_EXCERPT(cell));
    if (is_offset)
        frame->offset += reading.value;
    else
        frame->scale *= reading.value;
    return ADANET_OK;
}

adanet_status frame_read(const struct binding *binding, size_t row, struct row_frame *frame,
                         float *targets, adanet_error *err)
{
    const struct encoder *encoder = binding->encoder;
    *frame = NO_FRAME;
    for (int i = encoder->input_count; i < encoder->given_count; i++) {
        int c = encoder->inputs[i].column;
        adanet_status status =
            frame_add_cell(&encoder->columns[c], binding_cell(binding, c, row),
                           &binding->conventions[c], targets != NULL, frame, err);
        if (status != ADANET_OK) {
            error_prefix(err, "%s", PLACE(binding->reader, row));
            return status;
        }
    }
    for (int t = 0; targets && t < encoder->target_count; t++) {
        const struct target *target = &encoder->targets[t];
        if (isnan(targets[t]))
            continue;
        const adanet_value *cell = binding_cell(binding, target->column, row);
        double value = cell_read(cell, &binding->conventions[target->column]).value;
        targets[t] =
            encode_number((value - frame->offset) / frame->scale, target->center, target->scale);
    }
    return ADANET_OK;
}
