#include "adanet/data/series/windows/windows.h"

enum { CUTS_PER_JOB = 2048 };

/* In scales. It moves no quantile, and keeps one leap after a still stretch from being all the
 * loss. */
#define FARTHEST_TARGET 100.0

struct job {
    const struct window_request *request;
    struct halt halt;
    double **numbers; /* for each column, this or the next */
    const char ***texts;
    double *values; /* the program's, for each thread */
};

static double *place_of(struct signal signal, double *values)
{
    return values + signal.program->nodes[signal.node].start;
}

static double number_in(const struct panel *panel, const struct point *point, int covariate)
{
    double cell = point ? *panel_cell(panel, point, covariate) : NAN;
    return isfinite(cell) ? cell : NAN;
}

/* Lays the points that end `steps` after the origin into a signal. -1 stands for the target. */
static void lay_out(const struct panel *panel, const struct point *origin, int steps, int covariate,
                    struct signal signal, double *values)
{
    const struct series *series = &panel->series[origin->series];
    double *out = place_of(signal, values);
    for (int i = 0; i < signal.length; i++)
        out[i] = NAN;
    const struct point *end = origin + MIN(steps + 1, series->end - origin);
    for (const struct point *point = end - MIN(signal.length + steps, end - series->first);
         point < end; point++) {
        int64_t place = point->position - origin->position - steps + signal.length - 1;
        if (place >= 0 && place < signal.length)
            out[place] = covariate < 0 ? point->value : number_in(panel, point, covariate);
    }
}

static void compute_window(const struct window_request *request, const struct point *origin,
                           double *values)
{
    const struct features *features = request->features;
    lay_out(request->panel, origin, 0, -1, features->history, values);
    for (size_t i = 0; i < features->known_count; i++) {
        const struct known_signals *known = &features->known[i];
        lay_out(request->panel, origin, 0, known->covariate, known->past, values);
        lay_out(request->panel, origin, known->future.length, known->covariate, known->future,
                values);
    }
    signal_program_run(&features->program, values);
}

static void fill_row(const struct job *job, size_t row, double *values)
{
    const struct panel *panel = job->request->panel;
    const struct series_layout *layout = panel->layout;
    const struct features *features = job->request->features;
    struct cut cut = job->request->cuts[row];
    size_t column = 0;
    for (; column < features->count; column++) {
        struct signal signal = features->items[column].signal;
        job->numbers[column][row] = place_of(signal, values)[signal.length > 1 ? cut.step - 1 : 0];
    }
    double time = layout->calendar ? panel_time(panel, cut.origin, cut.step).clock : NAN;
    for (int part = 0; part < PART_COUNT; part++)
        if (layout->calendar >> part & 1)
            job->numbers[column++][row] = date_part_of(time, (enum date_part)part);

    const struct point *ahead = panel_find(panel, cut.origin, cut.step);
    for (int c = 0; c < layout->covariate_count; c++, column++) {
        double cell = number_in(panel, layout->covariates[c].is_known ? ahead : cut.origin, c);
        if (job->numbers[column])
            job->numbers[column][row] = cell;
        else if (!isnan(cell))
            job->texts[column][row] = panel->texts.entries[(size_t)cell].text;
    }
    if (job->request->with_targets) {
        double offset = job->numbers[OFFSET_FEATURE][row];
        double reach = FARTHEST_TARGET * job->numbers[SCALE_FEATURE][row];
        job->numbers[column][row] = fmax(fmin(ahead->value, offset + reach), offset - reach);
    }
}

static void fill_rows(void *context, size_t index, int thread)
{
    struct job *job = context;
    const struct window_request *request = job->request;
    double *values = job->values + (size_t)thread * request->features->program.value_count;
    size_t first = index * CUTS_PER_JOB, end = MIN(first + CUTS_PER_JOB, request->count);
    for (size_t row = first; row < end; row++) {
        if (row == first || request->cuts[row].origin != request->cuts[row - 1].origin) {
            if (halt_is_cancelled(&job->halt))
                return;
            compute_window(request, request->cuts[row].origin, values);
        }
        fill_row(job, row, values);
    }
}

static void add_column(struct job *job, const char *name, bool is_text, adanet_table *table)
{
    size_t column = table->column_count++;
    if (is_text)
        job->texts[column] = ARENA_NEW(&table->arena, const char *, table->rows);
    else
        job->numbers[column] = ARENA_NEW(&table->arena, double, table->rows);
    table->columns[column] =
        (struct memory_column){name, job->numbers[column], .texts = job->texts[column]};
}

static adanet_status add_columns(struct job *job, adanet_table *table, adanet_error *err)
{
    const struct series_layout *layout = job->request->panel->layout;
    const struct features *features = job->request->features;
    size_t most = features->count + PART_COUNT + (size_t)layout->covariate_count + 1;
    table->columns = ARENA_NEW(&table->arena, struct memory_column, most);
    job->numbers = ARENA_NEW(&table->arena, double *, most);
    job->texts = ARENA_NEW(&table->arena, const char **, most);
    if (table->arena.failed)
        return fail_memory(err);
    for (size_t i = 0; i < features->count; i++)
        add_column(job, features->items[i].name, false, table);
    for (int part = 0; part < PART_COUNT; part++)
        if (layout->calendar >> part & 1)
            add_column(job, calendar_name(layout, (enum date_part)part, &table->arena), false,
                       table);
    for (int c = 0; c < layout->covariate_count; c++)
        add_column(job, layout->covariates[c].name,
                   layout->covariates[c].type == COLUMN_CATEGORICAL, table);
    if (job->request->with_targets)
        add_column(job, layout->target, false, table);
    for (size_t i = 0; i < table->column_count && !table->arena.failed; i++) {
        if (!tally_add_text(&table->column_names, span_of(table->columns[i].name)))
            return fail_memory(err);
        if (table->column_names.count == i)
            return fail(err, ADANET_ERR_DATA,
                        "column '%s' has the name of a feature that forecasts make; rename it",
                        SHOWN(&table->columns[i]));
    }
    return table->arena.failed ? fail_memory(err) : ADANET_OK;
}

adanet_status window_table_make(const struct window_request *request, adanet_table *out,
                                adanet_error *err)
{
    static const char *name = "the series' windows";
    *out = (adanet_table){.kind = TABLE_COLUMNS, .names = {&name, 1}, .rows = request->count};
    struct job job = {request, .halt = halt_for(request->observer)};
    job.values =
        ARENA_NEW(&out->arena, double,
                  (size_t)pool_threads(request->pool) * request->features->program.value_count);
    TRY(add_columns(&job, out, err));
    pool_run_heeding(request->pool, &job.halt, (request->count + CUTS_PER_JOB - 1) / CUTS_PER_JOB,
                     fill_rows, &job);
    return job.halt.cancelled ? fail(err, ADANET_CANCELLED, "cutting the windows was stopped")
                              : ADANET_OK;
}

void window_table_free(adanet_table *table)
{
    tally_free(&table->column_names);
    arena_free(&table->arena);
}

cJSON *window_table_options(const adanet_table *table, const struct features *features)
{
    cJSON *options = cJSON_CreateObject();
    json_add_text(options, "target", table->columns[table->column_count - 1].name);
    json_add_text(options, "task", task_kind_names[TASK_REGRESSION]);
    json_add_text(options, "offset", features->items[OFFSET_FEATURE].name);
    json_add_text(options, "scale", features->items[SCALE_FEATURE].name);
    json_add_bool(options, "scale_targets", false);
    cJSON *numeric = json_add_list(options, "numeric");
    cJSON *categorical = json_add_list(options, "categorical");
    for (size_t i = 0; i < table->column_count; i++)
        json_add_text(table->columns[i].texts ? categorical : numeric, NULL,
                      table->columns[i].name);
    return options;
}
