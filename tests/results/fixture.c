#include "tests/results/fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "results/store/records.h"
#include "tests/support/check.h"

enum { NAME_SIZE = 64, MAX_MEMBERS = 128, CURVE_POINTS = 4 };
#define PENALTY 0.0001

static bool is_held(int iteration)
{
    return iteration % 3 == 2;
}

static double loss_of(int iteration, int k)
{
    return 1.0 / (iteration + 2) + 0.001 * abs(k - 1);
}

static adanet_status put_fact(struct store *store, const char *key, cJSON *value)
{
    adanet_status status = store_put_fact(store, key, value, &test_error);
    cJSON_Delete(value);
    return status;
}

adanet_status fixture_start(struct store *store)
{
    TRY(store_begin(store, &test_error));
    adanet_status status = put_fact(store, "config", parsed("{'preset': 'fast', 'seed': 7}"));
    if (status == ADANET_OK)
        status =
            put_fact(store, "scoring",
                     parsed("{'metric': 'accuracy', 'maximized': true, 'rows': 'held-out rows',"
                            " 'constant': {'loss': 0.7, 'metric': 0.5}}"));
    return store_end(store, status, &test_error);
}

adanet_status fixture_finish(struct store *store)
{
    TRY(store_begin(store, &test_error));
    cJSON *summary = parsed("{'stop_message': 'the iterations ran out', 'seconds': 3}");
    return store_end(store, put_fact(store, "summary", summary), &test_error);
}

static adanet_status add_curve(struct store *store, struct summary_record record, double last)
{
    for (int i = 1; i <= CURVE_POINTS; i++) {
        record.step = 25 * (int64_t)i;
        record.value = last * CURVE_POINTS / i;
        TRY(store_add_summary(store, &record, &test_error));
    }
    return ADANET_OK;
}

static adanet_status add_subnetwork(struct store *store, int iteration, int k, bool failed)
{
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "t%d_net%d", iteration, k);
    cJSON *spec = parsed("{'name': 'net%d', 'optimizer': {'learning_rate': 0.01}}", k);
    cJSON *layers =
        parsed("[{'name': 'input', 'type': 'numeric', 'width': 4, 'inputs': []},"
               " {'name': 'logits', 'type': 'dense', 'width': 1, 'inputs': ['input']}]");
    double loss = failed ? NAN : loss_of(iteration, k);
    const struct sql_column row[] = {
        {"name", TEXT(name)},
        {"iteration", INTEGER(iteration)},
        {"status", TEXT(failed ? "failed" : "trained")},
        {"reason", TEXT(failed ? "its loss diverged" : "scored")},
        {"selected", INTEGER(k == 1 && !is_held(iteration))},
        {"architecture", TEXT(k < 2 ? "2x32 relu" : "linear")},
        {"spec", JSON(spec)},
        {"layers", JSON(layers)},
        {"complexity", REAL(k)},
        {"parameters", INTEGER(100 * (int64_t)(k + 1))},
        {"loss", REAL(loss)},
        {"seconds", REAL(0.5)},
        {"train_flops", REAL(0)},
        {0},
    };
    adanet_status status = store_insert(store, "subnetwork_records", row, NULL, &test_error);
    cJSON_Delete(spec);
    cJSON_Delete(layers);
    TRY(status);

    struct summary_record curve = {
        .scope = SCOPE_SUBNETWORK, .name = name, .iteration = iteration, .tag = "loss"};
    TRY(add_curve(store, curve, loss / 2));
    curve.evaluation = true;
    TRY(add_curve(store, curve, loss));
    curve.fold = 1;
    return add_curve(store, curve, 3 * loss);
}

static adanet_status add_ensemble_summaries(struct store *store, const char *name, int iteration,
                                            double loss)
{
    struct summary_record summary = {.scope = SCOPE_ENSEMBLE,
                                     .name = name,
                                     .iteration = iteration,
                                     .fold = -1,
                                     .tag = "adanet_loss"};
    TRY(add_curve(store, summary, loss + PENALTY));
    summary.tag = "loss";
    TRY(add_curve(store, summary, loss));
    summary.tag = "mixture_weight_norms/subnetwork_0";
    TRY(add_curve(store, summary, 1.0 / (iteration + 1)));
    summary.tag = "architecture";
    summary.text = "| net |";
    summary.evaluation = true;
    return store_add_summary(store, &summary, &test_error);
}

/* The ensemble that `born` made of its subnetwork k, as `iteration` scores it. */
static adanet_status add_ensemble(struct store *store, int iteration, int born, int k, bool failed)
{
    char names[MAX_MEMBERS][NAME_SIZE];
    int count = 0;
    for (int t = 0; t <= born; t++) {
        if (t < born && is_held(t))
            continue;
        (void)snprintf(names[count], NAME_SIZE, "t%d_net%d", t, t < born ? 1 : k);
        count++;
    }
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "t%d_net%d_grow_complexity_regularized", born, k);
    bool incumbent = born < iteration;
    double loss = is_held(born) ? 1 + loss_of(born, k) : loss_of(born, k);
    cJSON *metrics = parsed("{'auc': %d}", k);
    loss = failed ? NAN : loss;
    const struct sql_column row[] = {
        {"name", TEXT(name)},
        {"iteration", INTEGER(iteration)},
        {"position", INTEGER(incumbent ? 0 : k + 1)},
        {"strategy", TEXT("grow")},
        {"ensembler", TEXT("complexity_regularized")},
        {"status", TEXT(failed ? "failed" : "trained")},
        {"reason", TEXT("compared by adanet_loss")},
        {"selected", INTEGER(k == 1 && incumbent == is_held(iteration))},
        {"incumbent", INTEGER(incumbent)},
        {"member_names", TEXT("| net |")},
        {"loss", REAL(loss)},
        {"complexity_regularization", REAL(PENALTY)},
        {"metric_value", REAL(failed ? NAN : 0.5 + 0.01 * k)},
        {"metrics", JSON(failed ? NULL : metrics)},
        {"parameters", INTEGER(200 * (int64_t)(count - 1) + 100 * (int64_t)(k + 1))},
        {"seconds", REAL(0.5)},
        {0},
    };
    int64_t id = 0;
    adanet_status status = store_insert(store, "ensemble_records", row, &id, &test_error);
    cJSON_Delete(metrics);
    TRY(status);
    for (int i = 0; i < count; i++) {
        const struct sql_column member[] = {
            {"ensemble", INTEGER(id)},        {"position", INTEGER(i)},
            {"name", TEXT(names[i])},         {"weight", REAL(1.0 / (born + 1))},
            {"norm", REAL(1.0 / (born + 1))}, {0},
        };
        TRY(store_insert(store, "member_records", member, NULL, &test_error));
    }
    const struct sql_column facts[] = {
        {"id", INTEGER(id)}, {"label", TEXT(quoted("net%d_grow", k))}, {0}};
    if (incumbent)
        return ADANET_OK;
    TRY(store_insert(store, "ensemble_facts", facts, NULL, &test_error));
    return add_ensemble_summaries(store, name, iteration, loss);
}

static adanet_status add_generator_summaries(struct store *store, int iteration)
{
    static const unsigned char pixels[] = {255, 0, 0, 0, 255, 0, 0, 0, 255, 9, 9, 9};
    struct summary_record base = {
        .scope = SCOPE_GENERATOR, .name = "../maker", .iteration = iteration, .fold = -1};
    struct summary_record records[] = {base, base, base};
    records[0].tag = "temperature";
    records[0].value = iteration;
    records[1].tag = "<i>note</i>";
    records[1].text = "</script><!--<script>";
    records[2].tag = "map";
    records[2].pixels = pixels;
    records[2].width = records[2].height = 2;
    records[2].channels = 3;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        TRY(store_add_summary(store, &records[i], &test_error));
    return ADANET_OK;
}

static adanet_status add_iteration(struct store *store, int iteration, int subnetwork_count)
{
    if (iteration > 0)
        TRY(add_ensemble(store, iteration, iteration - 1 - is_held(iteration - 1), 1, false));
    for (int k = 0; k < subnetwork_count; k++) {
        TRY(add_subnetwork(store, iteration, k, k == subnetwork_count - 1));
        TRY(add_ensemble(store, iteration, iteration, k, k == subnetwork_count - 1));
    }
    TRY(add_generator_summaries(store, iteration));

    cJSON *state = parsed("{'at': %d}", iteration);
    const char *winner =
        quoted("t%d_net1_grow_complexity_regularized", iteration - is_held(iteration));
    const struct sql_column row[] = {
        {"iteration", INTEGER(iteration)},
        {"winner", TEXT(winner)},
        {"global_step", INTEGER(100 * (int64_t)(iteration + 1))},
        {"seconds", REAL(1)},
        {"train_flops", REAL(0)},
        {"ended_at", REAL((double)time(NULL))},
        {"state", JSON(state)},
        {0},
    };
    adanet_status status = store_insert(store, "iteration_records", row, NULL, &test_error);
    cJSON_Delete(state);
    return status;
}

adanet_status fixture_write_iteration(struct store *store, int iteration, int subnetwork_count)
{
    TRY(store_begin(store, &test_error));
    return store_end(store, add_iteration(store, iteration, subnetwork_count), &test_error);
}

adanet_status fixture_run(const char *run, int iteration_count, int subnetwork_count)
{
    struct store *store = NULL;
    TRY(store_open(run, false, &store, &test_error));
    adanet_status status = fixture_start(store);
    for (int t = 0; t < iteration_count && status == ADANET_OK; t++)
        status = fixture_write_iteration(store, t, subnetwork_count);
    if (status == ADANET_OK)
        status = fixture_finish(store);
    store_close(store);
    return status;
}
