/* Forecasts series, and moves their state on. */
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "api/model/call.h"
#include "ensemble/forecast/write.h"

static const struct field forecast_fields[] = {
    {.key = "call", .type = FIELD_INLINE, .fields = call_fields},
    {FIELD(struct call, format, CHOICE), .choices = call_formats},
    {0},
};

static adanet_status guard_forecasts(const adanet_model *model,
                                     const adanet_forecast_options *options, adanet_error *err)
{
    const char *path = options->path, *state_path = options->state_path;
    struct inputs inputs = call_inputs(model, options->history);
    inputs.tables[1] = options->future;
    if (state_path)
        TRY(guard_output(&inputs, state_path, FILE_NAMED, err));
    inputs.tables[2] = options->state;
    if (path)
        TRY(guard_output(&inputs, path, FILE_NAMED, err));
    if (path && state_path && (strcmp(path, state_path) == 0 || path_same_file(path, state_path)))
        return fail(err, ADANET_ERR_USAGE, "the forecasts and the state cannot both go to %s",
                    path);
    return ADANET_OK;
}

adanet_status adanet_model_forecast(const adanet_model *model,
                                    const adanet_forecast_options *options, adanet_error *err)
{
    USE_C_LOCALE;
    if (!model || !options || options->size < sizeof *options)
        return fail(err, ADANET_ERR_USAGE, "%s: needs a model, and options with their size",
                    __func__);
    char *unwanted = NULL;
    char **text = options->text ? options->text : &unwanted;
    char **state_text = options->state_text ? options->state_text : &unwanted;
    *text = *state_text = NULL;
    TRY(guard_forecasts(model, options, err));
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options->options, forecast_fields, &call, err));
    const struct forecast_request request = {&call.view.model, options->state, options->history,
                                             options->future,  call.data,      call.threads,
                                             options->observer};
    SCOPED(forecasts_free) struct forecasts forecasts;
    SCOPED(buffer_free) struct buffer rows = {0}, state = {0};
    bool wants_rows = options->path || options->text;
    TRY((wants_rows ? forecast_future : forecast_nothing)(&request, &forecasts, err));
    if (wants_rows)
        TRY(forecasts_write(&forecasts, call.format, &rows, err));
    if (options->state_path || options->state_text)
        TRY(state_write(&forecasts.panel, &state, err));
    /* The state moves on last, so that a call that failed can be made again. */
    if (options->path)
        TRY(file_write(options->path, &rows, err));
    if (options->state_path)
        TRY(file_write(options->state_path, &state, err));
    *text = options->text ? TAKE(rows.data) : NULL;
    *state_text = options->state_text ? TAKE(state.data) : NULL;
    return ADANET_OK;
}
