/* Whole searches through adanet_search(), against TensorFlow AdaNet's own numbers. We differ from
 * it on purpose in three ways:
 *
 * 1. Its areas under curves are approximate. No search here uses one; see test_golden_cases.c.
 * 2. With an ensembler's optimizer it trains on loss + 2 * penalty, but reports loss + penalty. We
 *    have one objective. Doubling lambda and beta gives its weights, and halving our penalty then
 *    gives its figures. We also choose by the doubled penalty, which can favour a smaller ensemble.
 * 3. It scores the previous winner by the moving average that it had when it won, which still
 *    remembers its untrained start. We score it afresh, so it can win where it lost there. */
#include <math.h>
#include <sqlite3.h>
#include <string.h>

#include "adanet/plugin.h"
#include "tests/search/golden/golden.h"

#include "adanet/base/json/parse.h"
#include "ensemble/member_internal.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/runner/runner.h"
#include "tests/support/check.h"

enum { MAX_ITERATIONS = 4, MAX_LOGITS = 3, FEATURES = 2 };

struct replica {
    const cJSON *trajectory;
    bool force_grow;
    int count;
    int iterations[MAX_ITERATIONS]; /* which of the file's each of ours is */
    const char *run;
};

static const cJSON *item_of(const cJSON *object, const char *key, int index)
{
    return cJSON_GetArrayItem(json_get(object, key), index);
}

static const cJSON *expected_iteration(const cJSON *trajectory, int index)
{
    return item_of(json_get(trajectory, "expected"), "iterations", index);
}

static double penalty_factor(const cJSON *trajectory)
{
    return fmax(json_number(trajectory, "penalty_gradient_factor", NAN), 1);
}

static const char *layer_name(int index, int count)
{
    return index == count - 1 ? "logits" : quoted("hidden_%d", index + 1);
}

static void set_tensor(const adanet_host *host, adanet_spec *spec, const char *layer,
                       const char *role, const cJSON *values)
{
    char *text;
    assert_ok(json_print(values, &text, &test_error));
    host->set_json(spec, quoted("initial_weights.%s\\.%s", layer, role), "%s", text);
    adanet_free(text);
}

static void generate(const adanet_host *host)
{
    const struct replica *replica = host->context;
    int iteration = replica->iterations[(int)host->number(host->view, "iteration", 0)];
    const cJSON *builders = item_of(replica->trajectory, "pool", iteration), *builder;
    cJSON_ArrayForEach (builder, builders) {
        adanet_spec *spec = host->propose(host, NULL, "%s", json_text(builder, "name", ""));
        host->set_number(spec, "complexity", json_number(builder, "complexity", NAN));
        host->set_json(spec, "inputs", "%s", quoted("[{'type': 'numeric', 'squash': false}]"));
        int count = cJSON_GetArraySize(json_get(builder, "layers"));
        for (int i = 0; i < count; i++) {
            const cJSON *layer = item_of(builder, "layers", i);
            if (i < count - 1)
                host->set_number(spec, "hidden_units.+", cJSON_GetArraySize(json_get(layer, "b")));
            set_tensor(host, spec, layer_name(i, count), "kernel", json_get(layer, "W"));
            set_tensor(host, spec, layer_name(i, count), "bias", json_get(layer, "b"));
        }
    }
}

/* NULL for no rows. */
static adanet_table *table_of(const cJSON *rows)
{
    struct numbers x = numbers_of(json_get(rows, "x")), y = numbers_of(json_get(rows, "labels"));
    adanet_table *table;
    if (y.count == 0)
        return NULL;
    assert_ok(adanet_table_new(y.count, &table, &test_error));
    for (size_t f = 0; f < FEATURES; f++) {
        struct numbers column;
        for (size_t r = 0; r < y.count; r++)
            column.values[r] = x.values[r * FEATURES + f];
        assert_ok(adanet_table_add_numbers(table, quoted("x%zu", f), column.values, &test_error));
    }
    assert_ok(adanet_table_add_numbers(table, "y", y.values, &test_error));
    return table;
}

static cJSON *ensembler_of(const cJSON *trajectory)
{
    cJSON *ensembler = parsed("{'mixture_weights': 'fixed'}");
    if (json_number(trajectory, "penalty_gradient_factor", 0) > 0) {
        json_add_text(ensembler, "mixture_weights", "trained");
        json_add(ensembler, "optimizer",
                 parsed("{'name': 'sgd', 'learning_rate': %g}",
                        json_number(trajectory, "mixture_lr", NAN)));
    }
    double factor = penalty_factor(trajectory);
    json_add_number(ensembler, "adanet_lambda", factor * json_number(trajectory, "lambda", NAN));
    json_add_number(ensembler, "adanet_beta", factor * json_number(trajectory, "beta", NAN));
    json_add_copy(ensembler, "mixture_weight_type", json_get(trajectory, "weight_type"));
    json_add_copy(ensembler, "use_bias", json_get(trajectory, "use_bias"));
    json_add_copy(ensembler, "warm_start_mixture_weights", json_get(trajectory, "warm_start"));
    return ensembler;
}

static bool has_evaluator(const cJSON *trajectory)
{
    return cJSON_IsObject(json_get(trajectory, "evaluator"));
}

static void search(struct replica *replica)
{
    const cJSON *trajectory = replica->trajectory;
    cJSON *config =
        parsed("{'preset': 'classic', 'summary_steps': 1, 'threads': 1,"
               " 'optimizer': {'name': 'sgd', 'learning_rate': %g},"
               " 'data': {'target': 'y', 'task': '%s', 'numeric': ['x0', 'x1'],"
               "          'scale_numbers': false, 'scale_targets': false}}",
               json_number(trajectory, "subnetwork_lr", NAN), json_text(trajectory, "head", ""));
    json_add_number(config, "max_iterations", replica->count);
    json_add_bool(config, "force_grow", replica->force_grow);
    json_add_number(config, "batch_size", cJSON_GetArraySize(json_get(trajectory, "x")));
    json_add_copy(config, "max_iteration_steps", json_get(trajectory, "steps_per_iteration"));
    json_add_copy(config, "strategies", json_get(trajectory, "strategies"));
    json_add(json_add_list(config, "ensemblers"), NULL, ensembler_of(trajectory));
    if (!has_evaluator(trajectory))
        json_add_copy(config, "adanet_loss_decay", json_get(trajectory, "decay"));

    char *text, *summary;
    assert_ok(json_finish(config, &text, &test_error));
    adanet_table *data = table_of(trajectory), *valid = table_of(json_get(trajectory, "evaluator"));
    adanet_generator generator = ADANET_GENERATOR("golden", generate);
    generator.context = replica;
    replica->run = scratch_path("%s-%d-%d", json_text(trajectory, "id", ""), replica->count,
                                replica->force_grow);
    adanet_search_options options = {sizeof options, replica->run, text,
                                     data,           valid,        .generator = &generator};
    assert_ok(adanet_search(&options, &summary, &test_error));
    adanet_free(summary);
    adanet_free(text);
    adanet_table_free(data);
    adanet_table_free(valid);
}

/* ---- Every candidate, as results.db tells it ---- */

struct record {
    sqlite3 *database;
    const cJSON *trajectory;
    int iteration;
    const char *name; /* of a candidate */
};

/* The first column of every row. :name, :iteration and :factor are the record's. */
static cJSON *ask(const struct record *record, const char *sql)
{
    sqlite3_stmt *query;
    if (sqlite3_prepare_v2(record->database, sql, -1, &query, NULL) != SQLITE_OK)
        fail_msg("%s", sqlite3_errmsg(record->database));
    sqlite3_bind_text(query, sqlite3_bind_parameter_index(query, ":name"), record->name, -1, NULL);
    sqlite3_bind_int(query, sqlite3_bind_parameter_index(query, ":iteration"), record->iteration);
    sqlite3_bind_double(query, sqlite3_bind_parameter_index(query, ":factor"),
                        penalty_factor(record->trajectory));
    cJSON *column = cJSON_CreateArray();
    while (sqlite3_step(query) == SQLITE_ROW) {
        if (sqlite3_column_type(query, 0) == SQLITE_FLOAT)
            json_add_number(column, NULL, sqlite3_column_double(query, 0));
        else
            json_add_text(column, NULL, (const char *)sqlite3_column_text(query, 0));
    }
    assert_int_equal(sqlite3_finalize(query), SQLITE_OK);
    return column;
}

static struct numbers ask_numbers(const struct record *record, const char *sql)
{
    cJSON *column = ask(record, sql);
    struct numbers numbers = numbers_of(column);
    cJSON_Delete(column);
    return numbers;
}

static void assert_names(const struct record *record, const char *sql, const cJSON *want)
{
    cJSON *column = ask(record, sql);
    if (!cJSON_Compare(cJSON_IsArray(want) ? column : column->child, want, true))
        fail_msg("got %s, want %s", cJSON_Print(column), cJSON_Print(want));
    cJSON_Delete(column);
}

#define OF_CANDIDATE " FROM summaries WHERE name = :name AND iteration = :iteration"
#define ADANET_LOSSES                                                      \
    "SELECT total(iif(tag = 'loss', value, value / :factor))" OF_CANDIDATE \
    " AND tag IN ('loss', 'complexity_regularization') AND split = "

static void check_weights(const struct record *record, const cJSON *candidate)
{
    assert_names(record,
                 "SELECT member FROM architectures WHERE ensemble = :name ORDER BY position",
                 json_get(candidate, "members"));
    struct numbers means = ask_numbers(
        record, "SELECT weight FROM architectures WHERE ensemble = :name ORDER BY position");
    struct numbers norms = ask_numbers(
        record, "SELECT norm FROM architectures WHERE ensemble = :name ORDER BY position");
    for (size_t j = 0; j < means.count; j++) {
        struct numbers weights = numbers_of(item_of(candidate, "mixture_weights", (int)j));
        double sum = 0, norm = 0;
        for (size_t i = 0; i < weights.count; i++) {
            sum += weights.values[i];
            norm += fabs(weights.values[i]);
        }
        assert_near(means.values[j], sum / (double)weights.count, GOLDEN_TOLERANCE);
        assert_near(norms.values[j], norm, GOLDEN_TOLERANCE);
    }
}

/* Gives the score that should decide here: the file's, but for the differences above. */
static double check_candidate(const struct record *record, const cJSON *candidate, bool incumbent)
{
    const cJSON *steps = json_get(candidate, "adanet_loss_per_step");
    bool averaged = !has_evaluator(record->trajectory);
    check_weights(record, candidate);

    /* Under an evaluator the incumbent has no use for the training batches. */
    if (averaged || !incumbent) {
        struct numbers got =
            ask_numbers(record, ADANET_LOSSES "'train' GROUP BY step ORDER BY step");
        assert_golden(record->name, &got, steps);
    }
    /* The incumbent loses the same at every step, and that is its fresh average. */
    const cJSON *score = incumbent && averaged ? steps->child : json_get(candidate, "score");
    struct numbers got = ask_numbers(record, ADANET_LOSSES "'eval'");
    assert_golden(record->name, &got, score);

    if (penalty_factor(record->trajectory) == 1) {
        got = ask_numbers(record, "SELECT value" OF_CANDIDATE " AND tag = 'adanet_loss'"
                                  " AND split = 'train' ORDER BY step DESC LIMIT 1");
        assert_golden(record->name, &got,
                      incumbent ? score : json_get(candidate, "moving_average"));
    }
    if (!incumbent) {
        got = ask_numbers(record, "SELECT loss + complexity_regularization / :factor"
                                  " FROM leaderboard WHERE name = :name");
        assert_golden(record->name, &got, score);
    }
    got = ask_numbers(record, "SELECT value - value / :factor" OF_CANDIDATE
                              " AND tag = 'complexity_regularization' AND split = 'eval'");
    return score->valuedouble + got.values[0];
}

/* Tells whether the winner is not the file's. */
static bool check_iteration(struct record *record, const cJSON *iteration)
{
    const cJSON *candidates = json_get(iteration, "candidates"), *candidate, *best = NULL;
    double least = INFINITY;
    cJSON_ArrayForEach (candidate, candidates) {
        record->name = json_text(candidate, "name", "");
        double score = check_candidate(record, candidate,
                                       record->iteration > 0 && candidate == candidates->child);
        best = score < least ? candidate : best;
        least = fmin(least, score);
    }
    struct numbers count =
        ask_numbers(record, "SELECT total(iteration = :iteration) FROM leaderboard");
    assert_near(count.values[0], cJSON_GetArraySize(candidates) - (record->iteration > 0), 0);
    assert_names(record, "SELECT winner FROM iterations WHERE iteration = :iteration",
                 json_get(best, "name"));

    bool differs = strcmp(json_text(best, "name", ""), json_text(iteration, "winner", "")) != 0;
    if (differs)
        assert_ptr_equal(best, candidates->child);
    return differs;
}

static void test_candidates(void **state)
{
    const cJSON *trajectories = json_get(*state, "trajectories"), *trajectory;
    int other_winners = 0;
    cJSON_ArrayForEach (trajectory, trajectories) {
        struct replica replica = {trajectory, .force_grow = json_is_true(trajectory, "force_grow")};
        for (; expected_iteration(trajectory, replica.count); replica.count++)
            replica.iterations[replica.count] = replica.count;
        search(&replica);

        struct record record = {.trajectory = trajectory};
        assert_int_equal(sqlite3_open_v2(quoted("%s/results.db", replica.run), &record.database,
                                         SQLITE_OPEN_READONLY, NULL),
                         SQLITE_OK);
        for (; record.iteration < replica.count; record.iteration++)
            other_winners +=
                check_iteration(&record, expected_iteration(trajectory, record.iteration));
        sqlite3_close(record.database);
    }
    /* In each search's last iteration the incumbent holds on. In the three that judge by moving
     * averages, the file's newcomer beat only a stale figure: in the first, 0.512 beat 0.588 when
     * the incumbent really lost 0.437. In the other, its lead of 0.01 is less than the doubling
     * adds to its penalty. */
    assert_int_equal(other_winners, 4);
}

/* ---- Every winner, as its model holds it ---- */

static void check_tensor(const struct member *member, const char *layer, const char *role,
                         const cJSON *want)
{
    struct numbers got = {0};
    for (int t = 0; t < member->plan->tensor_count; t++) {
        const struct tensor *tensor = &member->plan->tensors[t];
        if (strcmp(tensor->name, quoted("%s.%s", layer, role)) == 0)
            for (; got.count < tensor->rows * tensor->columns; got.count++)
                got.values[got.count] = member->parameters[0][tensor->offset + got.count];
    }
    assert_golden(member->name, &got, want);
}

static void check_winner(const struct replica *replica, const struct ensemble *ensemble)
{
    const cJSON *trajectory = replica->trajectory;
    const cJSON *iteration =
        expected_iteration(trajectory, replica->iterations[replica->count - 1]);
    const cJSON *winner =
        item_of(iteration, "candidates", (int)json_number(iteration, "winner_index", -1));
    const struct mixture *mixture = ensemble->mixture;
    struct numbers weights = numbers_from(mixture->values, mixture->bias - mixture->values);
    struct numbers bias = numbers_from(mixture->bias, mixture->objective->logit_count);
    assert_golden(replica->run, &weights, json_get(winner, "mixture_weights"));
    assert_golden(replica->run, &bias, json_get(winner, "bias"));

    assert_int_equal(ensemble->count, cJSON_GetArraySize(json_get(winner, "members")));
    for (int j = 0; j < ensemble->count; j++) {
        const struct member *member = ensemble->members[j];
        int born = replica->iterations[member->iteration];
        const char *name = quoted("t%d_%s", born, member->spec->name);
        assert_string_equal(name, item_of(winner, "members", j)->valuestring);
        const cJSON *layers =
            json_get(json_get(expected_iteration(trajectory, born), "subnetworks"), name);
        int count = cJSON_GetArraySize(layers);
        assert_true(count > 0);
        for (int i = 0; i < count; i++) {
            const cJSON *layer = cJSON_GetArrayItem(layers, i);
            check_tensor(member, layer_name(i, count), "kernel", json_get(layer, "W"));
            check_tensor(member, layer_name(i, count), "bias", json_get(layer, "b"));
        }
    }
}

static void check_predictions(const cJSON *trajectory, const adanet_model *model)
{
    const cJSON *expected = json_get(trajectory, "expected");
    struct numbers x = numbers_of(json_get(trajectory, "x")), logits = {0};
    size_t logit_count = (size_t)json_number(trajectory, "logits_dim", 0);
    struct model_runner *runner;
    assert_ok(model_runner_new(&model->model, &runner, &test_error));
    for (size_t at = 0; at < x.count; at += FEATURES) {
        float row[FEATURES] = {(float)x.values[at], (float)x.values[at + 1]}, outputs[MAX_LOGITS];
        struct rows rows = {1, FEATURES, .numbers = row};
        assert_ok(model_runner_logits(runner, &rows, ALL_FOLDS, outputs, &test_error));
        for (size_t k = 0; k < logit_count; k++)
            logits.values[logits.count++] = outputs[k];
    }
    model_runner_free(runner);
    assert_golden(json_text(trajectory, "id", ""), &logits, json_get(expected, "final_logits"));

    char *text;
    cJSON *scores;
    adanet_table *table = table_of(trajectory);
    assert_ok(adanet_model_evaluate(model, table, NULL, NULL, &text, &test_error));
    assert_ok(json_parse_options(text, "scores", &scores, &test_error));
    assert_golden_number(json_text(trajectory, "id", ""), json_number(scores, "loss", NAN),
                         json_get(expected, "final_loss"));
    cJSON_Delete(scores);
    adanet_free(text);
    adanet_table_free(table);
}

/* To end where the file does despite those differences, growth is forced, and the iterations
 * that the incumbent won there, which changed nothing, are left out. */
static void test_winners(void **state)
{
    const cJSON *trajectories = json_get(*state, "trajectories"), *trajectory, *iteration;
    assert_int_equal(cJSON_GetArraySize(trajectories), 4);
    cJSON_ArrayForEach (trajectory, trajectories) {
        struct replica replica = {trajectory, .force_grow = true};
        adanet_model *model = NULL;
        for (int t = 0; (iteration = expected_iteration(trajectory, t)); t++) {
            if (t > 0 && json_number(iteration, "winner_index", -1) == 0)
                continue;
            replica.iterations[replica.count++] = t;
            search(&replica);
            adanet_model_free(model);
            assert_ok(adanet_model_load(replica.run, &model, &test_error));
            check_winner(&replica, &model->model.ensemble);
        }
        check_predictions(trajectory, model);
        adanet_model_free(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_candidates),
        cmocka_unit_test(test_winners),
    };
    return cmocka_run_group_tests(tests, golden_load, golden_unload);
}
