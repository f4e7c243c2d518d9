#include "ensemble/explain/effect.h"

#include <math.h>

#include "ensemble/explain/background.h"
#include "ensemble/explain/inputs.h"
#include "ensemble/model/runner/runner_pool.h"

enum { TABLE_POINTS = 32, KEPT_POINTS = 16, KEPT_EFFECTS = 6, KEPT_ROWS = 32 };

/* The caller fills in the first four. */
struct effect {
    const struct model *model;
    int input;
    struct runner_pool *runners;
    struct halt *halt;

    struct arena arena;
    struct output_layout layout;
    cJSON *values;      /* as users spell them */
    struct rows points; /* each holds one of the values */
    double *sums;       /* of each output, at each point */
    size_t row_count;   /* that every point has been tried on */
};

static void effect_free(struct effect *effect)
{
    cJSON_Delete(effect->values);
    arena_free(&effect->arena);
}

/* ---- The values ---- */

static void add_point(struct effect *effect, int choice)
{
    input_set_choice(effect->model->context.encoder, effect->input, choice,
                     (struct row_at){&effect->points, effect->points.count++});
}

static void pick_knots(struct effect *effect, const struct number_feature *number, int most)
{
    enum column_type type = effect->model->context.encoder->inputs[effect->input].type;
    int count = MIN(most, number->knot_count), gaps = MAX(count - 1, 1);
    bool has_no_days =
        knot_value(number, 0) >= 0 && knot_value(number, number->knot_count - 1) < SECONDS_PER_DAY;
    for (int i = 0; i < count; i++) {
        int knot = (i * (number->knot_count - 1) + gaps / 2) / gaps;
        double value = knot_value(number, knot);
        char text[DATE_TEXT_SIZE];
        if (type == COLUMN_DATETIME)
            json_add_text(effect->values, NULL, date_text(value, has_no_days, text));
        else
            json_add_number(effect->values, NULL, value);
        add_point(effect, knot);
    }
}

/* The commonest have the lowest codes. Those for missing and rare levels have no name. */
static void pick_levels(struct effect *effect, const struct category_feature *category, int most)
{
    for (int code = 0; code < MIN(most, category->level_count); code++) {
        const struct level *level = category->levels, *end = level + category->spelling_count;
        while (level < end && level->code != (uint32_t)code)
            level++;
        if (level == end)
            continue;
        json_add_text(effect->values, NULL, level->text);
        add_point(effect, code);
    }
}

/* A phrase's level, without its words, is no value that a row could have. */
static bool has_effect(const struct encoder *encoder, int input)
{
    return input_choice_count(encoder, input) > 0 && encoder->inputs[input].bag < 0;
}

static adanet_status effect_start(struct effect *effect, int most, adanet_error *err)
{
    const struct encoder *encoder = effect->model->context.encoder;
    const struct input_column *input = &encoder->inputs[effect->input];
    struct arena *arena = &effect->arena;
    TRY(output_layout_new(effect->model, (struct output_style){0}, arena, &effect->layout, err));
    effect->values = cJSON_CreateArray();
    effect->points = inputs_rows_new(encoder, (size_t)most, arena);
    effect->points.count = 0;
    effect->sums = ARENA_NEW(arena, double, (size_t)most * effect->layout.count);
    if (arena->failed)
        return fail_memory(err);
    if (input->type == COLUMN_CATEGORICAL)
        pick_levels(effect, &encoder->categories[input->category], most);
    else
        pick_knots(effect, &encoder->numbers[input->first_number], most);
    return json_is_whole(effect->values) ? ADANET_OK : fail_memory(err);
}

/* ---- The means ---- */

/* Overwrites the input in `rows`. Once the halt is due, the sums are of no use. */
static adanet_status effect_add(struct effect *effect, const struct rows *rows, adanet_error *err)
{
    const struct model *model = effect->model;
    size_t width = (size_t)model->context.objective->logit_count;
    OWNED(free) float *logits = NEW(float, rows->count *width);
    OWNED(free) double *outputs = NEW(double, effect->layout.room);
    if (!logits || !outputs)
        return fail_memory(err);
    for (size_t point = 0; point < effect->points.count && !halt_is_due(effect->halt); point++) {
        for (size_t row = 0; row < rows->count; row++)
            input_copy(model->context.encoder, effect->input,
                       (struct row_at){&effect->points, point}, (struct row_at){rows, row});
        TRY(runner_pool_logits(effect->runners, rows, logits, err));
        for (size_t row = 0; row < rows->count; row++) {
            outputs_compute(model, &effect->layout, rows, row, logits + row * width, outputs);
            for (size_t k = 0; k < effect->layout.count; k++)
                effect->sums[point * effect->layout.count + k] += outputs[k];
        }
    }
    effect->row_count += rows->count;
    return ADANET_OK;
}

static float mean_at(const struct effect *effect, size_t point, size_t output)
{
    return (float)(effect->sums[point * effect->layout.count + output] / (double)effect->row_count);
}

/* Labels have no mean, and of two probabilities the second says it all. */
static bool is_shown(const struct effect *effect, size_t output)
{
    const struct output_column *column = &effect->layout.columns[output];
    if (column->kind == OUTPUT_LABEL)
        return false;
    return column->target->label_count != 2 || column[-1].kind != OUTPUT_LABEL;
}

/* ---- Over a table ---- */

static void add_records(struct effect *effect, const char *column, cJSON *list)
{
    const cJSON *value = effect->values->child;
    for (size_t point = 0; value; point++, value = value->next) {
        cJSON *record = json_add_object(list, NULL);
        json_add_copy(record, column, value);
        for (size_t k = 0; k < effect->layout.count; k++) {
            const char *name = effect->layout.columns[k].name;
            if (strcmp(name, column) == 0)
                name = arena_printf(&effect->arena, "mean_%s", name);
            if (name && is_shown(effect, k))
                json_add_number(record, name, shortest_decimal(mean_at(effect, point, k)));
        }
    }
}

adanet_status effect_of_table(const struct predict_request *request, const char *column,
                              cJSON *list, adanet_error *err)
{
    const struct encoder *encoder = request->model->context.encoder;
    struct halt halt = halt_for(request->scan.observer);
    SCOPED(effect_free) struct effect effect = {request->model, .halt = &halt};
    TRY(input_find(encoder, column, &effect.input, err));
    if (has_effect(encoder, effect.input))
        TRY(effect_start(&effect, TABLE_POINTS, err));
    if (effect.points.count == 0)
        return fail(err, ADANET_ERR_USAGE,
                    "'%s' has no effect curve, which needs numbers, dates or repeated categories",
                    column);

    OWNED(scan_close) struct scan *scan = NULL;
    OWNED(pool_free) struct pool *pool = NULL;
    OWNED(runner_pool_free) struct runner_pool *runners = NULL;
    TRY(scan_open(&request->scan, &scan, err));
    TRY(pool_new(request->threads, &pool, err));
    TRY(runner_pool_new(request->model, pool, &runners, err));
    effect.runners = runners;
    for (struct scan_batch batch;;) {
        TRY(scan_next(scan, &batch, err));
        if (batch.rows.count == 0)
            break;
        TRY(effect_add(&effect, &batch.rows, err));
        if (halt_is_cancelled(&halt))
            return fail(err, ADANET_CANCELLED, "the explanation was stopped");
    }
    if (effect.row_count == 0)
        return fail(err, ADANET_ERR_DATA, "the table has no rows to take a mean over");
    add_records(&effect, column, list);
    return effect.arena.failed ? fail_memory(err) : ADANET_OK;
}

/* ---- For the report ---- */

/* The first target's prediction, or the probability that moves most. */
static size_t telling_output(const struct effect *effect)
{
    const struct output_column *columns = effect->layout.columns;
    if (columns->kind != OUTPUT_LABEL)
        return 0;
    size_t best = 0;
    float widest = -1;
    for (size_t k = 1; k <= (size_t)columns->target->label_count; k++) {
        float least = INFINITY, most = -INFINITY;
        for (size_t point = 0; point < effect->points.count; point++) {
            least = fminf(least, mean_at(effect, point, k));
            most = fmaxf(most, mean_at(effect, point, k));
        }
        if (is_shown(effect, k) && most - least > widest) {
            best = k;
            widest = most - least;
        }
    }
    return best;
}

static adanet_status describe(struct effect *effect, cJSON *list, adanet_error *err)
{
    const struct model *model = effect->model;
    const struct encoder *encoder = model->context.encoder;
    struct rows rows;
    TRY(effect_start(effect, KEPT_POINTS, err));
    TRY(background_rows(encoder, model->background, KEPT_ROWS, &effect->arena, &rows, err));
    TRY(effect_add(effect, &rows, err));
    if (effect->points.count == 0 || halt_is_due(effect->halt))
        return ADANET_OK;

    size_t output = telling_output(effect);
    cJSON *json = json_add_object(list, NULL);
    json_add_text(json, "name", encoder->inputs[effect->input].name);
    json_add_text(json, "type", column_type_names[encoder->inputs[effect->input].type]);
    json_add_text(json, "output", effect->layout.columns[output].name);
    json_add_copy(json, "values", effect->values);
    cJSON *means = json_add_list(json, "means");
    for (size_t point = 0; point < effect->points.count; point++)
        json_add_float(means, NULL, mean_at(effect, point, output));
    return ADANET_OK;
}

adanet_status effects_describe(const struct model *model, const struct importance *importance,
                               struct halt *halt, cJSON *object, adanet_error *err)
{
    if (importance->late || importance->column_count == 0)
        return ADANET_OK;
    OWNED(runner_pool_free) struct runner_pool *runners = NULL;
    TRY(runner_pool_new(model, NULL, &runners, err));
    cJSON *list = json_add_list(object, "effects");
    for (int c = 0; c < MIN(importance->column_count, KEPT_EFFECTS) && !halt_is_due(halt); c++) {
        SCOPED(effect_free)
        struct effect effect = {model, importance->columns[c].input, runners, .halt = halt};
        if (has_effect(model->context.encoder, effect.input))
            TRY(describe(&effect, list, err));
    }
    return halt_check(halt, err);
}
