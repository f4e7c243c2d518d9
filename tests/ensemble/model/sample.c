#include "tests/ensemble/model/sample.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "adanet/heads/setup.h"

#include "ensemble/model/file/encode.h"
#include "tests/support/check.h"

const struct blueprint blueprints[BLUEPRINT_COUNT] = {
    {"regression", "'target': 'price', 'ignore': ['id', 'prediction']", MIXTURE_SCALAR, 3},
    {"binary", "'target': 'churn', 'ignore': ['id', 'prediction']", MIXTURE_SCALAR, 2},
    {"multiclass", "'target': 'grade', 'ignore': 'id'", MIXTURE_VECTOR, 2},
    {"multilabel", "'target': ['churn', 'late'], 'task': 'multilabel'", MIXTURE_VECTOR, 2},
    {"mixed", "'target': ['grade', 'price', 'churn'], 'missing': [1014, 'green']", MIXTURE_SCALAR,
     2},
    {"matrix", "'target': 'grade', 'ignore': ['id', 'prediction']", MIXTURE_MATRIX, 1},
    {"two_values", "'target': ['price', 'cost']", MIXTURE_MATRIX, 1},
};

/* ---- Tables ---- */

static void add_inputs(struct buffer *csv, uint64_t key, bool fresh)
{
    static const char *const colours[] = {"red ",   " green",      "\"a,\"\"b\"\"\"",
                                          "*/?\?/", "gr\xc3\xbcn", "back\\slash",
                                          "",       "?",           "unseen"};
    double reach = fresh ? 3 : 1;
    if (fresh && random_below(key, 0, 30) == 7)
        buffer_add_text(csv, random_below(key, 1, 2) ? "inf" : "-inf");
    else if (random_below(key, 0, 6) > 0)
        buffer_printf(csv, "%.3f", 10 + 4 * reach * random_normal(key, 1));
    /* Floats could not tell these apart. */
    buffer_printf(csv, ",%.2f,", 1e10 + 9 * reach * random_uniform(key, 3));
    if (random_below(key, 4, 9) > 0)
        buffer_printf(csv, "%u", 1000 + 7 * random_below(key, 5, fresh ? 24 : 20));
    if (fresh && random_below(key, 4, 9) == 1)
        buffer_add_text(csv, ".5");
    buffer_printf(csv, ",%s,shop %u,", colours[random_below(key, 6, COUNT_OF(colours) - !fresh)],
                  random_below(key, 7, fresh ? 20 : 18));
    if (random_below(key, 8, 9) > 0)
        buffer_printf(csv, "%u-%02u-%02u %02u:30:00", 1960 + random_below(key, 9, 70),
                      1 + random_below(key, 10, 12), 1 + random_below(key, 11, 28),
                      random_below(key, 12, 24));
    buffer_printf(csv, ",%.1f", random_uniform(key, 13));
}

const char *sample_table(const char *name, size_t rows, bool fresh)
{
    static const char *const grades[] = {"low", "\"fair, or \"\"so\"\"\"", "tr\xc3\xa8s */ bon"};
    struct buffer csv = {0};
    buffer_add_text(&csv, "id,size,/serial,zip,\"*/ \"\"colour\"\"?\?/\",shop,when,prediction,"
                          "price,cost,churn,late,grade\n");
    for (size_t row = 0; row < rows; row++) {
        uint64_t key = random_bits(fresh, row);
        buffer_printf(&csv, "row %zu,", row);
        add_inputs(&csv, key, fresh);
        buffer_printf(&csv, ",%.2f,%.2f,%s,%u,%s\n", 900 * exp(0.3 * random_normal(key, 20)),
                      50 + random_normal(key, 22), random_below(key, 24, 3) ? "no" : "yes",
                      random_below(key, 25, 2), grades[random_below(key, 26, COUNT_OF(grades))]);
    }
    const char *path = scratch_file(name, csv.data);
    buffer_free(&csv);
    return path;
}

/* ---- Models ---- */

static const char *const specs[MEMBER_COUNT] = {
    [WIDE] = "{'name': 'wide', 'hidden_units': [9, 5], 'activation': 'silu', 'dropout': 0.2,"
             " 'input_gain': true, 'input_dropout': 0.1, 'inputs': ["
             " {'type': 'numeric'}, {'type': 'indicator', 'max_levels': 8},"
             " {'type': 'embedding', 'units': 3, 'codes': true},"
             " {'type': 'piecewise', 'bins': 13, 'units': 2},"
             " {'type': 'periodic', 'frequencies': 3, 'units': 2}]}",
    [PLAIN] = "{'name': 'plain', 'hidden_units': [4], 'activation': 'tanh', 'inputs': ["
              " {'type': 'numeric', 'squash': false, 'columns': ['size', 'zip']},"
              " {'type': 'indicator', 'codes': true}]}",
    [GRAPH] = "{'name': 'graph', 'inputs': [{'type': 'numeric'},"
              " {'type': 'indicator', 'min_levels': 1000},"
              " {'type': 'link', 'member': 't0_wide', 'layer': 'hidden_1'},"
              " {'type': 'link', 'member': 't0_plain', 'layer': 'logits'}], 'layers': ["
              " {'type': 'dense', 'name': 'a', 'units': 6, 'activation': 'relu'},"
              " {'type': 'layer_norm'},"
              " {'type': 'dense', 'name': 'b', 'units': 6, 'activation': 'tanh'},"
              " {'type': 'add', 'inputs': ['a', 'b']},"
              " {'type': 'activation', 'activation': 'selu'},"
              " {'type': 'dropout', 'dropout': 0.5}, {'type': 'gain', 'name': 'c'},"
              " {'type': 'concat', 'inputs': ['c', 'a']}]}",
    [RESIDUAL] = "{'name': 'residual', 'hidden_units': [3], 'fit': 'residual'}",
    [BLIND] = "{'name': 'blind', 'inputs': [{'type': 'indicator', 'max_levels': 8},"
              " {'type': 'embedding', 'name': 'none', 'min_levels': 1000}], 'layers': ["
              " {'type': 'dense', 'name': 'a', 'units': 2, 'inputs': 'none'},"
              " {'type': 'concat', 'inputs': ['a', 'input']}]}",
};

struct member *sample_member(const struct sample *sample, int iteration, cJSON *spec)
{
    const struct member_context *context = &sample->model.context;
    int known = 0;
    while (known < MEMBER_COUNT && sample->members[known])
        known++;
    struct recipe defaults = recipe_defaults();
    struct spec *checked;
    struct member *member;
    assert_ok(spec_parse(spec, &defaults, &checked, &test_error));
    cJSON_Delete(spec);
    assert_ok(
        member_new(context, checked, iteration, sample->members, known, &member, &test_error));

    const struct plan *plan = member->plan;
    float *parameters = NEW(float, plan->parameter_span);
    for (int fold = 0; fold < context->fold_count; fold++) {
        uint64_t key = random_key((uint64_t)fold, member->name);
        plan_initialize(plan, key, parameters);
        /* No weight stays at 0 or 1, where leaving it out would go unnoticed. */
        for (const struct tensor *t = plan->tensors; t < plan->tensors + plan->tensor_count; t++)
            for (size_t i = t->offset; i < t->offset + t->rows * t->columns; i++)
                parameters[i] += 0.15f * (float)random_normal(key + 1, i);
        assert_ok(member_freeze(context, member, fold, parameters, &test_error));
    }
    free(parameters);
    return member;
}

static void mix_at_random(const struct sample *sample, enum mixture_type type,
                          struct member *const *members, int count, struct ensemble *out)
{
    assert_ok(ensemble_new(sample->objective, type, members, count, out, &test_error));
    for (size_t i = 0; i < out->mixture->value_count; i++)
        out->mixture->values[i] = 0.7 * random_uniform((uint64_t)count, i) - 0.2;
}

static void add_transforms(const struct sample *sample, struct member *member)
{
    const struct dataset *dataset = sample->dataset;
    for (int i = 0; i < dataset->encoder->target_count; i++)
        if (target_has_labels(&dataset->encoder->targets[i]))
            return;
    member->transforms = NEW(struct log_transform, dataset->encoder->target_count);
    transform_fit(dataset->encoder, &dataset->rows, dataset->rows.count, member->transforms);
    member->transforms[0].ceiling = member->transforms[0].center; /* so that some rows reach it */
}

static void add_members(struct sample *sample, enum mixture_type type)
{
    struct member **members = sample->members;
    for (int i = 0; i < MEMBER_COUNT; i++)
        members[i] = sample_member(sample, i / 2, parsed("%s", specs[i]));
    add_transforms(sample, members[PLAIN]);
    add_transforms(sample, members[RESIDUAL]);
    mix_at_random(sample, type, (struct member *[]){members[WIDE], members[GRAPH]}, 2,
                  &members[RESIDUAL]->offset);
    mix_at_random(
        sample, type,
        (struct member *[]){members[WIDE], members[GRAPH], members[RESIDUAL], members[BLIND]}, 4,
        &sample->model.ensemble);
}

static void read_table(struct sample *sample, const struct blueprint *blueprint)
{
    const char *path = sample_table("train.csv", 200, false);
    adanet_table *table;
    assert_ok(adanet_table_from_files(&path, 1, &table, &test_error));
    cJSON *options = parsed("{%s}", blueprint->data);
    struct dataset_request request = {.table = table, .options = options};
    assert_ok(dataset_load(&request, &sample->dataset, &test_error));
    cJSON_Delete(options);
    adanet_table_free(table);
}

struct sample *sample_new(int blueprint)
{
    struct sample *sample = NEW(struct sample, 1);
    read_table(sample, &blueprints[blueprint]);
    const struct dataset *dataset = sample->dataset;
    assert_ok(objective_new(dataset->encoder, &dataset->rows, dataset->task,
                            &(struct objective_options){0}, &sample->objective, &test_error));
    for (size_t i = 0; i < COUNT_OF(sample->thresholds); i++)
        sample->thresholds[i] = 0.48 / (double)(1 + i % 3);
    struct labels labels = {.count = dataset->rows.count, .targets = dataset->rows.targets};
    objective_constant(sample->objective, &labels, sample->constant_logits);

    sample->model = (struct model){
        .context = {dataset->encoder, sample->objective, .fold_count = blueprints[blueprint].folds},
        .name = "t2_blind_grow_complexity_regularized",
        .thresholds = sample->thresholds,
        .constant_logits = sample->constant_logits,
    };
    assert_ok(device_open("cpu", NULL, NULL, &sample->model.context.device, &test_error));
    add_members(sample, blueprints[blueprint].type);
    assert_ok(model_encode(&sample->model, &sample->file, &test_error));
    return sample;
}

void sample_free(struct sample *sample)
{
    buffer_free(&sample->file);
    ensemble_free(&sample->model.ensemble);
    for (int i = 0; i < MEMBER_COUNT; i++)
        member_release(sample->members[i]);
    device_close(sample->model.context.device);
    objective_free(sample->objective);
    dataset_free(sample->dataset);
    free(sample);
}

adanet_model *sample_load(int blueprint)
{
    struct sample *sample = sample_new(blueprint);
    adanet_model *model;
    assert_ok(adanet_model_from_bytes(sample->file.data, sample->file.size, &model, &test_error));
    sample_free(sample);
    return model;
}
