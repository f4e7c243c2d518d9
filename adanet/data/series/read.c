#include "adanet/data/series/read.h"

#include "adanet/base/json/parse.h"
#include "adanet/data/fit/schema.h"
#include "adanet/data/limits.h"
#include "adanet/data/read/names.h"

/* The survey's columns for those of the layout; -1 for one that it lacks, and may. */
struct pass {
    struct panel *panel;
    struct survey *survey;
    enum panel_part part;
    int time, target, *keys, *covariates;
};

/* A state has an apostrophe before each name or cell that looks like a formula, or starts with one.
 */
static int find_name(const struct pass *pass, const char *name)
{
    const struct tally *names = &pass->survey->source.names;
    for (size_t i = 0; i < names->count && pass->part == PANEL_STATE; i++)
        if (names->entries[i].text[0] == '\'' && strcmp(names->entries[i].text + 1, name) == 0)
            return (int)i;
    return names_find(names, name);
}

static adanet_status find_column(const struct pass *pass, const char *name, bool is_needed,
                                 int *out, adanet_error *err)
{
    const struct source *source = &pass->survey->source;
    *out = find_name(pass, name);
    if (*out >= 0 || !is_needed)
        return ADANET_OK;
    return names_fail(&source->names, source->readers->has_header, source->name, name,
                      ADANET_ERR_DATA, err);
}

static adanet_status find_columns(struct pass *pass, adanet_error *err)
{
    const struct series_layout *layout = pass->panel->layout;
    struct arena *arena = &pass->survey->arena;
    pass->keys = ARENA_NEW(arena, int, (size_t)layout->keys.count);
    pass->covariates = ARENA_NEW(arena, int, (size_t)layout->covariate_count);
    if (arena->failed)
        return fail_memory(err);
    pass->target = -1;
    TRY(find_column(pass, layout->time, true, &pass->time, err));
    if (pass->part != PANEL_FUTURE)
        TRY(find_column(pass, layout->target, true, &pass->target, err));
    for (int i = 0; i < layout->keys.count; i++)
        TRY(find_column(pass, layout->keys.items[i], true, &pass->keys[i], err));
    /* Static values come with the first part, and the future's gaps are told series by series. */
    for (int i = 0; i < layout->covariate_count; i++) {
        bool is_needed = pass->panel->point_count == 0 ||
                         (layout->covariates[i].is_known && pass->part != PANEL_FUTURE);
        TRY(find_column(pass, layout->covariates[i].name, is_needed, &pass->covariates[i], err));
    }
    return ADANET_OK;
}

/* ---- Cells ---- */

static struct reading read_cell(const struct pass *pass, int column, size_t row)
{
    return cell_read(cell_at(survey_cells(pass->survey, column), row),
                     &pass->survey->columns[column].conventions);
}

static double read_number(const struct pass *pass, int column, size_t row)
{
    struct reading reading = read_cell(pass, column, row);
    bool is_date = pass->survey->columns[column].type == COLUMN_DATETIME;
    return isfinite(reading.value) && (reading.kind == CELL_DATE) == is_date ? reading.value : NAN;
}

static struct moment read_time(const struct pass *pass, size_t row)
{
    struct reading reading = read_cell(pass, pass->time, row);
    if (reading.kind == CELL_NUMBER && pass->panel->layout->frequency.unit != TIME_NUMBERS)
        return (struct moment){date_of_number(reading.value), 0};
    return (struct moment){read_number(pass, pass->time, row), reading.zone};
}

static struct span read_text(const struct pass *pass, int column, size_t row,
                             char scratch[NUMBER_TEXT_SIZE])
{
    struct span text = cell_text(cell_at(survey_cells(pass->survey, column), row), scratch);
    if (pass->part == PANEL_STATE && text.size > 1 && text.text[0] == '\'')
        return (struct span){text.text + 1, text.size - 1};
    return text;
}

/* False means no memory. */
static bool read_covariate(const struct pass *pass, int column, size_t row, double *out)
{
    *out = column < 0 ? ABSENT_CELL : NAN;
    if (column < 0 || read_cell(pass, column, row).kind == CELL_MISSING)
        return true;
    if (pass->survey->columns[column].type != COLUMN_CATEGORICAL) {
        *out = read_number(pass, column, row);
        return true;
    }
    struct tally *texts = &pass->panel->texts;
    const struct tally_entry *entry =
        tally_add_text(texts, read_text(pass, column, row, (char[NUMBER_TEXT_SIZE]){0}));
    *out = entry ? (double)(entry - texts->entries) : NAN;
    return entry != NULL;
}

static struct span read_name(const struct pass *pass, size_t row, struct buffer *name)
{
    name->size = 0;
    buffer_add_text(name, "");
    for (int i = 0; i < pass->panel->layout->keys.count; i++) {
        char scratch[NUMBER_TEXT_SIZE];
        struct span key = read_text(pass, pass->keys[i], row, scratch);
        buffer_add(name, &(char){KEY_SEPARATOR}, i > 0);
        buffer_add(name, key.text, key.size);
    }
    return (struct span){name->failed ? "" : name->data, name->size};
}

/* ---- Rows ---- */

static adanet_status add_point(const struct pass *pass, size_t row, struct span name,
                               adanet_error *err)
{
    struct panel *panel = pass->panel;
    const struct survey *survey = pass->survey;
    size_t count = panel->point_count, width = (size_t)panel->layout->covariate_count;
    struct moment time = read_time(pass, row);
    if (isnan(time.clock))
        return fail(err, ADANET_ERR_DATA,
                    "%s, column '%s': a series needs a %s in every row, not '%s'",
                    PLACE(survey->source.reader, row), EXCERPT(panel->layout->time),
                    panel->layout->frequency.unit == TIME_NUMBERS ? "number" : "date",
                    CELL_EXCERPT(cell_at(survey_cells(survey, pass->time), row)));
    if (count >= MAX_ROWS)
        return fail(err, ADANET_ERR_DATA, "the series have over %d points, which is the limit",
                    MAX_ROWS);
    const struct tally_entry *entry = tally_add_text(&panel->names, name);
    if (!entry || !RESERVE(panel->points, panel->point_capacity, count + 1) ||
        !RESERVE(panel->cells, panel->cell_capacity, (count + 1) * width))
        return fail_memory(err);
    struct point *point = &panel->points[panel->point_count++];
    *point = (struct point){
        .time = time,
        .value = pass->target < 0 ? NAN : read_number(pass, pass->target, row),
        .series = (uint32_t)(entry - panel->names.entries),
        .row = (uint32_t)count,
        .part = pass->part,
    };
    for (int c = 0; c < (int)width; c++)
        if (!read_covariate(pass, pass->covariates[c], row, panel_cell(panel, point, c)))
            return fail_memory(err);
    return ADANET_OK;
}

static adanet_status add_rows(const struct pass *pass, const adanet_observer *observer,
                              adanet_error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    while (!observer_stops(observer)) {
        TRY(survey_next(pass->survey, err));
        const struct reader *reader = pass->survey->source.reader;
        if (!reader)
            return ADANET_OK;
        for (size_t row = 0; row < reader->block.rows; row++) {
            struct span name = read_name(pass, row, &text);
            if (text.failed)
                return fail_memory(err);
            if (pass->part != PANEL_FUTURE || tally_find_text(&pass->panel->names, name) >= 0)
                TRY(add_point(pass, row, name, err));
        }
    }
    return fail(err, ADANET_CANCELLED, "reading the series was stopped");
}

adanet_status panel_add_survey(struct panel *panel, struct survey *survey, enum panel_part part,
                               adanet_error *err)
{
    struct pass pass = {panel, survey, .part = part};
    TRY(find_columns(&pass, err));
    return add_rows(&pass, survey->observer, err);
}

/* ---- New tables ---- */

static void expect_type(struct survey *survey, int column, enum column_type type)
{
    if (column < 0)
        return;
    survey->columns[column].role = ROLE_INPUT;
    survey->columns[column].type = type;
    survey->columns[column].type_given = true;
}

static void expect_types(const struct pass *pass)
{
    const struct series_layout *layout = pass->panel->layout;
    struct survey *survey = pass->survey;
    for (int c = 0; c < survey->column_count; c++)
        survey->columns[c].role = ROLE_NONE;
    expect_type(survey, pass->time,
                layout->frequency.unit == TIME_NUMBERS ? COLUMN_NUMERIC : COLUMN_DATETIME);
    expect_type(survey, pass->target, COLUMN_NUMERIC);
    for (int i = 0; i < layout->keys.count; i++)
        expect_type(survey, pass->keys[i], COLUMN_CATEGORICAL);
    for (int i = 0; i < layout->covariate_count; i++)
        expect_type(survey, pass->covariates[i], layout->covariates[i].type);
    struct conventions *likely = &survey->options.conventions;
    if (!likely->order_given)
        likely->order = layout->date_order;
    if (!likely->decimal_given)
        likely->decimal = layout->decimal_comma ? ',' : '.';
}

/* A state is spelled in one way, whatever the history's options say. */
static adanet_status choose_options(const struct series_layout *layout,
                                    const struct panel_source *source, cJSON **out,
                                    adanet_error *err)
{
    static const char state[] =
        "{\"format\": \"csv\", \"delimiter\": \",\", \"quote\": \"\\\"\", \"decimal\": \".\", "
        "\"header\": true, \"backslash_escapes\": false, \"skip_lines\": 0, \"header_rows\": 1, "
        "\"footer_rows\": 0}";
    TRY(json_parse_options(source->part == PANEL_STATE ? state : NULL, "data", out, err));
    if (source->part != PANEL_STATE) {
        SCOPED(arena_free) struct arena arena = {0};
        struct data_options given;
        TRY(data_options_read(source->options, &arena, &given, err));
        struct text_list missing =
            missing_values_join(layout->missing, given.conventions.missing.texts, &arena).texts;
        if (arena.failed)
            return fail_memory(err);
        if (source->options)
            json_merge(*out, source->options);
        json_add_texts(*out, "missing", missing.items, missing.count);
        json_add_text(*out, "time", layout->time); /* by which a header is known */
    }
    return json_is_whole(*out) ? ADANET_OK : fail_memory(err);
}

static void warn_of_strays(const struct pass *pass, int column, const adanet_observer *observer)
{
    const struct column *own = &pass->survey->columns[MAX(column, 0)];
    if (column >= 0 && own->type != COLUMN_CATEGORICAL && column_strays(own) > 0)
        observer_tell(observer, ADANET_WARNING,
                      "%s: %zu of the cells of column '%s' are unreadable, and taken as missing",
                      pass->survey->source.name, column_strays(own), SHOWN(own));
}

adanet_status panel_add_table(struct panel *panel, const struct panel_source *source,
                              adanet_error *err)
{
    if (!source->table)
        return ADANET_OK;
    OWNED(cJSON_Delete) cJSON *options = NULL;
    TRY(choose_options(panel->layout, source, &options, err));
    SCOPED(survey_free) struct survey survey = {0};
    struct pass pass = {panel, &survey, .part = source->part};
    const struct dataset_request request = {.table = source->table,
                                            .options = options,
                                            .pool = source->pool,
                                            .observer = source->observer};
    TRY(schema_open(&request, &survey, err));
    TRY(find_columns(&pass, err));
    expect_types(&pass);
    survey.observer = NULL; /* its notes are about what to train on */
    TRY(schema_infer(&survey, err));
    warn_of_strays(&pass, pass.target, source->observer);
    for (int i = 0; i < panel->layout->covariate_count; i++)
        warn_of_strays(&pass, pass.covariates[i], source->observer);
    return add_rows(&pass, source->observer, err);
}
