/* Diagnostics of predictions and models whose answers are known. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/heads/setup.h"
#include "ensemble/explain/importance.h"
#include "results/analysis/diagnostics.h"

#include "ensemble/member_internal.h"
#include "tests/support/check.h"

enum { ROWS = 1000, HALF = ROWS / 2, FEATURES = 3, MANY_LABELS = 30 };

/* The two features of "date" cancel, so it matters only if they are shuffled apart. */
static struct input_column inputs[] = {
    {.name = "date", .type = COLUMN_DATETIME, .number_count = 2, .category = -1},
    {.name = "signal",
     .type = COLUMN_NUMERIC,
     .first_number = 2,
     .number_count = 1,
     .category = -1},
};
static const float knots[] = {0};
static struct number_feature features[FEATURES] = {
    {.name = "date.up", .input = 0, .scale = 1, .knots = knots, .knot_count = 1},
    {.name = "date.down", .input = 0, .scale = 1, .knots = knots, .knot_count = 1},
    {.name = "signal", .input = 1, .scale = 1, .knots = knots, .knot_count = 1},
};

struct scene {
    struct target target;
    struct encoder encoder;
    struct objective *objective;
    struct model model;
    struct rows rows;
    struct fold_rows parts[2];
    struct importance_request request;
    float numbers[ROWS][FEATURES], targets[ROWS], weights[ROWS], logits[ROWS * MANY_LABELS];
    uint32_t positions[ROWS];
};

/* Without work for importance. The caller fills in the targets and logits. */
static struct scene *scene_new(struct target target)
{
    struct scene *scene = NEW(struct scene, 1);
    scene->target = target;
    scene->target.name = "y";
    scene->encoder = (struct encoder){.inputs = inputs,
                                      .input_count = COUNT_OF(inputs),
                                      .numbers = features,
                                      .number_count = FEATURES,
                                      .targets = &scene->target,
                                      .target_count = 1};
    scene->rows = (struct rows){.count = ROWS,
                                .number_count = FEATURES,
                                .target_count = 1,
                                .numbers = scene->numbers[0],
                                .targets = scene->targets};
    for (uint32_t i = 0; i < ROWS; i++)
        scene->positions[i] = i;
    assert_ok(objective_new(&scene->encoder, &scene->rows, TASK_AUTO,
                            &(struct objective_options){0}, &scene->objective, &test_error));
    scene->model.context = (struct member_context){&scene->encoder, scene->objective, NULL, 2};
    scene->parts[0] = (struct fold_rows){0, {scene->positions, HALF}};
    scene->parts[1] = (struct fold_rows){1, {scene->positions + HALF, HALF}};
    scene->request = (struct importance_request){.model = &scene->model,
                                                 .rows = &scene->rows,
                                                 .parts = scene->parts,
                                                 .part_count = 2,
                                                 .labels = {ROWS, .targets = scene->targets},
                                                 .share.total = 1};
    return scene;
}

static void scene_free(struct scene *scene)
{
    ensemble_free(&scene->model.ensemble);
    if (scene->model.context.device)
        device_close(scene->model.context.device);
    objective_free(scene->objective);
    free(scene);
}

static char *diagnose(const struct scene *scene)
{
    cJSON *diagnostics = NULL;
    char *text = NULL;
    struct diagnostics_request request = {&scene->model, scene->logits, scene->request.labels};
    assert_ok(diagnostics_compute(&request, &diagnostics, &test_error));
    struct arena arena = {0};
    struct importance importance;
    assert_ok(importance_measure(&scene->request, &arena, &importance, &test_error));
    importance_describe(&importance, &scene->encoder, diagnostics);
    arena_free(&arena);
    assert_ok(json_finish(diagnostics, &text, &test_error));
    return text;
}

static void assert_says(const struct scene *scene, const char *words)
{
    char *text = diagnose(scene);
    assert_contains(text, quoted("%s", words));
    free(text);
}

static void a_binary_target_follows_its_threshold_and_weights(void **unused)
{
    (void)unused;
    static const char *const labels[] = {"no", "yes"};
    struct scene *scene =
        scene_new((struct target){.kind = TASK_BINARY, .labels = labels, .label_count = 2});
    /* The even rows get 0.5, and a fifth of them are positive; the odd ones get 1, and all but a
     * fifth are. */
    for (int i = 0; i < ROWS; i++) {
        scene->logits[i] = i % 2 ? 800 : 0;
        scene->targets[i] = (float)((i % 5 == 0) != (i % 2));
        scene->weights[i] = 1 + scene->targets[i];
    }
    assert_says(scene, "'labels':['no','yes'],'confusion':[[400,100],[100,400]]");
    assert_says(scene, "'roc':[{'label':'yes','points':[[0,0],[0.2,0.8],[1,1]],'rate':0.5,");
    assert_says(scene, "'gains':[[0.6767767,0.5,0.8],[0,1,1]]");
    assert_says(scene, "'calibration':[{'rows':500,'predicted':0.5,'actual':0.2},"
                       "{'rows':500,'predicted':1,'actual':0.8}]");

    scene->model.thresholds = (const double[]){0.4};
    scene->request.labels.weights = scene->weights;
    assert_says(scene, "'threshold':0.4,'labels':['no','yes'],'confusion':[[0,500],[0,1000]]");
    scene_free(scene);
}

static void rare_labels_share_a_row_of_the_matrix(void **unused)
{
    (void)unused;
    const char *labels[MANY_LABELS];
    for (int label = 0; label < MANY_LABELS; label++)
        labels[label] = quoted("L%d", label);
    struct scene *scene = scene_new(
        (struct target){.kind = TASK_MULTICLASS, .labels = labels, .label_count = MANY_LABELS});
    /* The first ten labels occur once each. Every prediction is right. */
    for (int i = 0; i < ROWS; i++) {
        int label = i < 10 ? i : 10 + i % 20;
        scene->targets[i] = (float)label;
        scene->logits[i * MANY_LABELS + label] = 800;
    }
    assert_says(scene, "'labels':['L10','L11',");
    assert_says(scene, "'L29'],'confusion':[[49,0,");
    assert_says(scene, ",0,50,0],[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,10]]");
    assert_says(scene, "{'label':'L20','points':[[0,0],[0,1],[1,1]],");
    scene_free(scene);
}

static void residuals_are_in_the_targets_units(void **unused)
{
    (void)unused;
    struct scene *scene =
        scene_new((struct target){.kind = TASK_REGRESSION, .center = 100, .scale = 8});
    for (int i = 0; i < ROWS; i++) {
        scene->logits[i] = i < HALF ? 0 : 1;
        scene->targets[i] = scene->logits[i] + (i % 4 ? 0.25F : -0.5F);
    }
    assert_says(scene, "{'rows':500,'predicted':108,'actual':108.5,");
    assert_says(scene, "'residuals':{'from':-4,'to':2,'counts':[250,0,");
    assert_says(scene, ",0,750]");
    scene_free(scene);
}

/* Fold 0 predicts the signal and fold 1 its negative, each rightly on its own rows. */
static struct scene *scene_with_model(void)
{
    struct scene *scene =
        scene_new((struct target){.kind = TASK_REGRESSION, .center = 0, .scale = 1});
    for (uint64_t i = 0; i < ROWS; i++) {
        scene->numbers[i][0] = (float)random_below(1, i, 8);
        scene->numbers[i][1] = -scene->numbers[i][0];
        scene->numbers[i][2] = random_below(2, i, 2) ? 1 : -1;
        scene->targets[i] = i < HALF ? scene->numbers[i][2] : -scene->numbers[i][2];
    }
    struct member_context *context = &scene->model.context;
    struct recipe recipe = recipe_defaults();
    struct spec *spec = NULL;
    struct member *member = NULL;
    cJSON *json = parsed("{'name': 'sum', 'inputs': [{'type': 'numeric', 'squash': false}]}");
    assert_ok(spec_parse(json, &recipe, &spec, &test_error));
    cJSON_Delete(json);
    assert_ok(device_open("cpu", NULL, NULL, &context->device, &test_error));
    assert_ok(member_new(context, spec, 0, NULL, 0, &member, &test_error));

    float *parameters = NEW(float, member->plan->parameter_span);
    float *kernel = parameters + plan_tensor(member->plan, spec->layer_count - 1, "kernel")->offset;
    for (int fold = 0; fold < 2; fold++) {
        kernel[0] = kernel[1] = 1;
        kernel[2] = fold ? -1 : 1;
        assert_ok(member_freeze(context, member, fold, parameters, &test_error));
    }
    free(parameters);
    assert_ok(ensemble_new(scene->objective, MIXTURE_SCALAR, &member, 1, &scene->model.ensemble,
                           &test_error));
    member_release(member);
    scene->model.ensemble.mixture->values[0] = 1;
    scene->request.max_flops = INFINITY;
    return scene;
}

static void importance_shuffles_whole_columns_on_any_thread_count(void **unused)
{
    (void)unused;
    struct scene *scene = scene_with_model();
    char *alone = diagnose(scene);
    cJSON *diagnostics = cJSON_Parse(alone);
    const cJSON *first = json_get(json_get(diagnostics, "importance"), "columns")->child;
    /* Half of the shuffled signs change, and each of those loses 4. */
    assert_near(json_number(first, "increase", 0), 2, 0.05);
    assert_says(scene, "'loss':0,'columns':[{'name':'signal',");
    /* A row's mean over four shuffles varies by 1. */
    assert_near(json_number(first, "error", 0), 1 / sqrt(ROWS), 0.003);
    assert_says(scene, "{'name':'date','increase':0,'error':0,");

    assert_ok(pool_new(3, &scene->request.pool, &test_error));
    scene->request.share.total = 3;
    assert_says(scene, alone);
    pool_free(scene->request.pool);
    cJSON_Delete(diagnostics);
    free(alone);
    scene_free(scene);
}

static void a_share_measures_only_its_own_columns(void **unused)
{
    (void)unused;
    struct scene *scene = scene_with_model();
    for (int first = 0; first < 3; first++) {
        scene->request.share = (struct thread_share){first, 3};
        struct arena arena = {0};
        struct importance share;
        assert_ok(importance_measure(&scene->request, &arena, &share, &test_error));
        assert_near(share.columns[1].rises / ROWS, first == 1 ? 2 : 0, 0.05);
        arena_free(&arena);
    }
    scene_free(scene);
}

static void importance_keeps_to_its_work_and_time(void **unused)
{
    (void)unused;
    enum { ROW_FLOPS = 2 * FEATURES };
    struct scene *scene = scene_with_model();
    scene->request.max_flops = 3 * 400 * ROW_FLOPS;
    assert_says(scene, "'rows':1000,'repeats':1,'inputs':2,'measured':2,'loss':0,");
    /* Only the column that is in doubt gets more than the first block. */
    assert_says(scene, "'rows':1000},{'name':'date','increase':0,'error':0,'rows':400}");
    /* Rather than leave a column out, it takes up to ten times the work. */
    scene->request.max_flops = 30 * ROW_FLOPS;
    assert_says(scene, "'repeats':1,'inputs':2,'measured':2,");
    scene->request.max_flops = 25 * ROW_FLOPS;
    assert_says(scene, "'repeats':1,'inputs':2,'measured':1,");

    static const double shortages[][2] = {{15 * ROW_FLOPS, INFINITY}, {INFINITY, 0}};
    for (size_t i = 0; i < COUNT_OF(shortages); i++) {
        scene->request.max_flops = shortages[i][0];
        struct halt halt = halt_for(NULL);
        halt.deadline = shortages[i][1];
        scene->request.halt = &halt;
        char *text = diagnose(scene);
        assert_null(strstr(text, "importance"));
        free(text);
    }
    scene_free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_binary_target_follows_its_threshold_and_weights),
        cmocka_unit_test(rare_labels_share_a_row_of_the_matrix),
        cmocka_unit_test(residuals_are_in_the_targets_units),
        cmocka_unit_test(importance_shuffles_whole_columns_on_any_thread_count),
        cmocka_unit_test(a_share_measures_only_its_own_columns),
        cmocka_unit_test(importance_keeps_to_its_work_and_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
