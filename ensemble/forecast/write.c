#include "ensemble/forecast/write.h"

/* A table on its way to CSV, or to JSON with an object for each row. */
struct sheet {
    struct buffer *out;
    bool is_json, is_state;
    struct arena arena;
    const char **names;
    size_t width, column;
};

static void sheet_free(struct sheet *sheet)
{
    arena_free(&sheet->arena);
}

static void start_cell(struct sheet *sheet)
{
    size_t column = sheet->column;
    const char *between_rows = !sheet->is_json ? "\n" : sheet->out->size ? "},\n{" : "[\n{";
    buffer_add_text(sheet->out, column ? "," : between_rows);
    if (sheet->is_json) {
        json_quote(sheet->out, sheet->names[column]);
        buffer_add_text(sheet->out, ":");
    }
    sheet->column = column + 1 < sheet->width ? column + 1 : 0;
}

/* CSV puts an apostrophe before a formula, and the reader of a state takes any first one off. So
 * there a text's own apostrophe is doubled. */
static void add_csv(struct sheet *sheet, const char *text)
{
    if (sheet->is_state && *text == '\'')
        text = arena_printf(&sheet->arena, "'%s", text);
    sheet->out->failed |= !text;
    buffer_add_csv(sheet->out, text ? text : "");
}

static void add_text(struct sheet *sheet, const char *text)
{
    start_cell(sheet);
    if (sheet->is_json)
        json_quote(sheet->out, text);
    else
        add_csv(sheet, text);
}

/* The first columns name the series and the time. `more` are left for the caller to name. */
static adanet_status sheet_open(struct sheet *sheet, const struct series_layout *layout,
                                size_t more, adanet_error *err)
{
    sheet->names = ARENA_NEW(&sheet->arena, const char *, (size_t)layout->keys.count + 1 + more);
    if (!sheet->names)
        return fail_memory(err);
    for (int i = 0; i < layout->keys.count; i++)
        sheet->names[sheet->width++] = layout->keys.items[i];
    sheet->names[sheet->width++] = layout->time;
    return ADANET_OK;
}

static void add_header(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->width && !sheet->is_json; i++) {
        buffer_add_text(sheet->out, i ? "," : "");
        add_csv(sheet, sheet->names[i]);
    }
}

static void start_row(struct sheet *sheet, const struct panel *panel, uint32_t series,
                      struct moment time)
{
    const char *name = panel->names.entries[series].text;
    for (int i = 0; i < panel->layout->keys.count; i++) {
        const char *end = strchrnul(name, KEY_SEPARATOR);
        char *key = strndup(name, (size_t)(end - name));
        sheet->out->failed |= !key;
        add_text(sheet, key ? key : "");
        free(key);
        name = end + (*end != '\0');
    }
    if (panel->layout->frequency.unit == TIME_NUMBERS) {
        start_cell(sheet);
        buffer_add_text(sheet->out, MOMENT_TEXT(panel->layout->frequency, time));
    } else {
        add_text(sheet, MOMENT_TEXT(panel->layout->frequency, time));
    }
}

static adanet_status sheet_close(const struct sheet *sheet, adanet_error *err)
{
    buffer_add_text(sheet->out, sheet->is_json ? "}\n]\n" : "\n");
    return sheet->out->failed ? fail_memory(err) : ADANET_OK;
}

/* Digits are counted from the width of the forecast's band, where that is the smaller. */
static void add_outputs(struct sheet *sheet, const double *values, size_t count)
{
    double spread = fabs(values[count - 1] - values[MIN(count - 1, 1)]);
    for (size_t i = 0; i < count; i++) {
        start_cell(sheet);
        output_add_number(sheet->out, values[i],
                          fmin(fabs(values[i]), spread > 0 ? 100 * spread : INFINITY));
    }
}

adanet_status forecasts_write(const struct forecasts *forecasts, enum predict_format format,
                              struct buffer *out, adanet_error *err)
{
    const struct panel *panel = &forecasts->panel;
    size_t width = forecasts->layout.count;
    SCOPED(sheet_free) struct sheet sheet = {out, .is_json = format == PREDICT_JSON};
    TRY(sheet_open(&sheet, panel->layout, width, err));
    for (size_t i = 0; i < width; i++)
        sheet.names[sheet.width++] = forecasts->layout.columns[i].name;
    add_header(&sheet);
    for (size_t row = 0; row < forecasts->count; row++) {
        struct cut cut = forecasts->cuts[row];
        start_row(&sheet, panel, cut.origin->series, panel_time(panel, cut.origin, cut.step));
        add_outputs(&sheet, forecasts->outputs + row * width, width);
    }
    return sheet_close(&sheet, err);
}

static void add_cell(struct sheet *sheet, const struct panel *panel, enum column_type type,
                     double cell)
{
    char text[TIME_TEXT_SIZE];
    if (!isfinite(cell))
        add_text(sheet, "");
    else if (type == COLUMN_CATEGORICAL)
        add_text(sheet, panel->texts.entries[(size_t)cell].text);
    else if (type == COLUMN_DATETIME)
        add_text(sheet,
                 moment_text((struct frequency){TIME_DAYS, 1}, (struct moment){cell, 0}, text));
    else
        add_text(sheet, text_of_double(cell, text));
}

adanet_status state_write(const struct panel *panel, struct buffer *out, adanet_error *err)
{
    const struct series_layout *layout = panel->layout;
    SCOPED(sheet_free) struct sheet sheet = {out, .is_state = true};
    TRY(sheet_open(&sheet, layout, 1 + (size_t)layout->covariate_count, err));
    sheet.names[sheet.width++] = layout->target;
    for (int c = 0; c < layout->covariate_count; c++)
        sheet.names[sheet.width++] = layout->covariates[c].name;
    add_header(&sheet);
    for (const struct point *point = panel->points; point < panel->points + panel->point_count;
         point++) {
        const struct point *last = panel->series[point->series].last_value;
        if (point->part == PANEL_FUTURE ||
            (last && last->position - point->position >= layout->lookback))
            continue;
        start_row(&sheet, panel, point->series, point->time);
        add_cell(&sheet, panel, COLUMN_NUMERIC, point->value);
        for (int c = 0; c < layout->covariate_count; c++)
            add_cell(&sheet, panel, layout->covariates[c].type, *panel_cell(panel, point, c));
    }
    return sheet_close(&sheet, err);
}
