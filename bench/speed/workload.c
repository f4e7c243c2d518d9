#include "bench/speed/workload.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/json/parse.h"
#include "adanet/base/random.h"

enum { TABLE_ROWS = 1 << 15, MAX_NETWORKS = 20, AVERAGING_PERIOD = 4 };

struct rig {
    struct arena arena;
    const struct workload *workload;
    struct encoder encoder;
    struct head head;
    struct objective objective;
    struct rows rows;
    struct feed feed;
    uint32_t *order;
    float *logits;
    struct pool *pool;
    struct device *device;
    struct spec *spec;
    struct plan *plan;
    struct learner *learner;
    struct network *networks[MAX_NETWORKS];
    struct workspace *workspace;
    int64_t done;
};

static void make_table(struct rig *rig)
{
    static const int level_counts[] = {9, 16, 7, 15, 6, 5, 2, 42}; /* a census's */
    const struct workload *workload = rig->workload;
    size_t numbers = (size_t)workload->numbers;
    size_t categories = (size_t)workload->categories;
    struct arena *arena = &rig->arena;
    struct encoder *encoder = &rig->encoder;
    float *knots = ARENA_NEW(arena, float, MAX_KNOTS);
    *encoder = (struct encoder){
        .inputs = ARENA_NEW(arena, struct input_column, 1),
        .numbers = ARENA_NEW(arena, struct number_feature, numbers),
        .categories = ARENA_NEW(arena, struct category_feature, categories),
        .input_count = 1,
        .number_count = workload->numbers,
        .category_count = workload->categories,
    };
    rig->rows = (struct rows){TABLE_ROWS,
                              workload->numbers,
                              workload->categories,
                              1,
                              ARENA_NEW(arena, float, TABLE_ROWS *numbers),
                              ARENA_NEW(arena, uint32_t, TABLE_ROWS * categories),
                              .targets = ARENA_NEW(arena, float, TABLE_ROWS)};
    if (numbers + categories == 0)
        encoder->image = (struct image_shape){28, 28, 1};
    rig->rows.pixel_words = image_words(encoder->image);
    rig->rows.pixels = ARENA_NEW(arena, uint32_t, TABLE_ROWS * rig->rows.pixel_words);
    rig->feed = (struct feed){&rig->rows, .targets = rig->rows.targets};
    rig->order = ARENA_NEW(arena, uint32_t, TABLE_ROWS);
    rig->logits = ARENA_NEW(arena, float, (size_t)TABLE_ROWS * workload->classes);
    if (arena->failed)
        return;

    for (int k = 0; k < MAX_KNOTS; k++)
        knots[k] = 4.0f * (float)k / (MAX_KNOTS - 1) - 2;
    for (size_t f = 0; f < numbers; f++)
        encoder->numbers[f] = (struct number_feature){.knots = knots, .knot_count = MAX_KNOTS};
    for (size_t f = 0; f < categories; f++)
        encoder->categories[f].level_count = level_counts[f % COUNT_OF(level_counts)];
    for (size_t i = 0; i < TABLE_ROWS * numbers; i++)
        rig->rows.numbers[i] = (float)(4 * random_uniform(1, i) - 2);
    for (size_t i = 0; i < TABLE_ROWS * categories; i++)
        rig->rows.codes[i] = random_below(2, i, encoder->categories[i % categories].level_count);
    for (size_t i = 0; i < TABLE_ROWS * rig->rows.pixel_words; i++)
        rig->rows.pixels[i] = (uint32_t)random_bits(5, i);
    for (uint32_t r = 0; r < TABLE_ROWS; r++) {
        rig->rows.targets[r] = (float)random_below(3, r, workload->classes);
        rig->order[r] = r;
    }
    random_shuffle(4, rig->order, TABLE_ROWS);
}

static adanet_status make_plan(struct rig *rig, adanet_error *err)
{
    const struct workload *workload = rig->workload;
    bool binary = workload->classes == 2;
    int logits = binary ? 1 : workload->classes;
    rig->head = (struct head){"class", binary ? TASK_BINARY : TASK_MULTICLASS,
                              .logit_count = logits, .target_count = 1, .weight = 1};
    rig->objective = (struct objective){
        .heads = &rig->head, .head_count = 1, .logit_count = logits, .target_count = 1};

    cJSON *json = NULL;
    struct recipe defaults = recipe_defaults();
    TRY(json_parse_options(workload->spec, workload->name, &json, err));
    defaults.mixed_precision = true;
    json_add_text(json, "name", "timed");
    adanet_status status = spec_parse(json, &defaults, &rig->spec, err);
    cJSON_Delete(json);
    TRY(status);
    return plan_compile(rig->spec, &rig->encoder, &rig->objective, NULL, &rig->plan, err);
}

static adanet_status start(struct rig *rig, adanet_error *err)
{
    make_table(rig);
    if (rig->arena.failed)
        return fail_memory(err);
    TRY(make_plan(rig, err));
    TRY(pool_new(rig->workload->threads, &rig->pool, err));
    TRY(device_open("cpu", NULL, rig->pool, &rig->device, err));
    for (int n = 0; n < MAX(1, MIN(rig->workload->networks, MAX_NETWORKS)); n++) {
        float *parameters = ARENA_NEW(&rig->arena, float, rig->plan->parameter_span);
        if (!parameters)
            return fail_memory(err);
        plan_initialize(rig->plan, (uint64_t)n, parameters);
        if (rig->workload->networks == 0)
            return learner_new(rig->plan, rig->device, &rig->feed, parameters, 1, &rig->learner,
                               err);
        TRY(network_new(rig->plan, rig->device, parameters, &rig->networks[n], err));
    }
    return workspace_new(rig->device, &rig->workspace, err);
}

adanet_status rig_new(const struct workload *workload, struct rig **out, adanet_error *err)
{
    *out = NEW(struct rig, 1);
    if (!*out)
        return fail_memory(err);
    (*out)->workload = workload;
    return start(*out, err);
}

void rig_free(struct rig *rig)
{
    if (!rig)
        return;
    for (int n = 0; n < MAX_NETWORKS; n++)
        network_free(rig->networks[n]);
    workspace_free(rig->workspace);
    learner_free(rig->learner);
    device_close(rig->device);
    pool_free(rig->pool);
    plan_free(rig->plan);
    spec_free(rig->spec);
    arena_free(&rig->arena);
    free(rig);
}

static struct row_list next_rows(const struct rig *rig, int count)
{
    return (struct row_list){rig->order + rig->done % (TABLE_ROWS / count) * count, (size_t)count};
}

static adanet_status train(struct rig *rig, adanet_error *err)
{
    int batch = rig->spec->recipe.batch_size;
    struct training_step step = {rig->done, batch, 1e-3f, rig->done % AVERAGING_PERIOD ? 0 : 0.1f};
    float loss = 0;
    struct training_slice slice = {&step, 1, next_rows(rig, batch).items, .losses = &loss};
    TRY(learner_train(rig->learner, &slice, err));
    return loss < 100 ? ADANET_OK : fail(err, ADANET_ERR_SEARCH, "the loss is %g", loss);
}

static adanet_status predict(struct rig *rig, adanet_error *err)
{
    struct row_list rows = next_rows(rig, rig->workload->predicted_rows);
    struct tap tap = {rig->spec->layer_count - 1, rig->logits};
    for (int n = 0; n < rig->workload->networks; n++)
        TRY(network_run(rig->networks[n], rig->workspace, &rig->feed, rows, &tap, 1, err));
    return ADANET_OK;
}

adanet_status rig_run(struct rig *rig, int count, adanet_error *err)
{
    for (int i = 0; i < count; i++, rig->done++)
        TRY(rig->learner ? train(rig, err) : predict(rig, err));
    return ADANET_OK;
}

double rig_flops(const struct rig *rig)
{
    if (rig->learner)
        return rig->plan->train_flops * rig->spec->recipe.batch_size;
    return rig->plan->predict_flops * rig->workload->networks * rig->workload->predicted_rows;
}
