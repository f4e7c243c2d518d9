/* Prediction and evaluation through the public interface. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "ensemble/model/outputs.h"
#include "tests/ensemble/model/sample.h"

#include "adanet/base/json/parse.h"
#include "adanet/base/storage/output.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/runner/runner.h"
#include "tests/support/check.h"

#define FAIR "fair, or \"so\""
#define GOOD "tr\xc3\xa8s */ bon"

static adanet_model *models[BLUEPRINT_COUNT];
static const char *fresh_rows;
static struct buffer written; /* by the last predict() */

static adanet_status predict_to(const adanet_model *model, const char *input, const char *options,
                                const char *output)
{
    adanet_table *table;
    assert_ok(adanet_table_from_files(&input, 1, &table, &test_error));
    adanet_status status =
        adanet_model_predict_file(model, table, quoted("{%s}", options), output, NULL, &test_error);
    adanet_table_free(table);
    return status;
}

static const char *predict(int blueprint, const char *input, const char *options)
{
    const char *output = scratch_path("predictions");
    assert_ok(predict_to(models[blueprint], input, options, output));
    written.size = 0;
    assert_ok(file_read(output, &written, &test_error));
    return written.data;
}

static cJSON *predict_json(int blueprint, const char *options)
{
    const char *text = predict(blueprint, fresh_rows, quoted("'format': 'json'%s", options));
    cJSON *rows;
    assert_ok(json_parse(text, strlen(text), "predictions", ADANET_ERR_DATA, &rows, &test_error));
    assert_int_equal(cJSON_GetArraySize(rows), 60);
    return rows;
}

static adanet_status evaluate(int blueprint, const char *input, const char *options, cJSON **out)
{
    adanet_table *table;
    char *text;
    assert_ok(adanet_table_from_files(&input, 1, &table, &test_error));
    adanet_status status = adanet_model_evaluate(models[blueprint], table, quoted("{%s}", options),
                                                 NULL, &text, &test_error);
    *out = text ? cJSON_Parse(text) : NULL;
    adanet_free(text);
    adanet_table_free(table);
    return status;
}

/* ---- Files of predictions ---- */

static void test_no_rows_give_only_a_header(void **state)
{
    (void)state;
    static const struct {
        int blueprint;
        const char *options, *want;
    } cases[] = {
        {REGRESSION, "", "prediction\n"},
        {REGRESSION, "'logits': true", "prediction,logit\n"},
        {BINARY, "'keep': ['id', 'zip']", "id,zip,prediction,prob_no,prob_yes\n"},
        {BINARY, "'top_k': 5", "prediction,top1_label,top1_prob,top2_label,top2_prob\n"},
        {BINARY, "'format': 'json'", "[\n]\n"},
        {MATRIX, "", "prediction,\"prob_fair, or \"\"so\"\"\",prob_low,prob_" GOOD "\n"},
        {MULTILABEL, "",
         "churn.prediction,churn.prob_no,churn.prob_yes,late.prediction,late.prob_0,late.prob_1\n"},
        {MIXED, "'top_k': 1",
         "grade.prediction,grade.top1_label,grade.top1_prob,price.prediction,churn.prediction,"
         "churn.top1_label,churn.top1_prob\n"},
    };
    const char *empty = sample_table("empty.csv", 0, true);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(predict(cases[i].blueprint, empty, cases[i].options), cases[i].want);
}

static void test_numbers_keep_eight_digits(void **state)
{
    (void)state;
    static const struct {
        double value, size;
        const char *want;
    } cases[] = {
        {0, 0, "0"},
        {1, 1, "1"},
        {0.999999999, 0.9, "1"},
        {-0.05, 0.05, "-0.05"},
        {2.0 / 3, 0.6, "0.66666667"},
        {1.5e-7, 1.5e-7, "0.00000015"},
        {-1.234567891e-30, 1e-30, "-1.2345679e-30"},
        {1e-320, 1e-320, "9.99988867182683e-321"},
        {208512.3456789, 8e4, "208512.346"},
        {1e10 + 0.25, 300, "10000000000.25"},
        {123456789012.4, 1e11, "123456789012"},
        {1e30, 1e30, "1e+30"},
        {INFINITY, INFINITY, "inf"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        written.size = 0;
        output_add_number(&written, cases[i].value, cases[i].size);
        assert_string_equal(written.data, cases[i].want);
    }
}

static void test_cells_stay_as_spelled(void **state)
{
    (void)state;
    const char *keep = "'keep': ['id', '*/ \\'colour\\'?\?/']";
    const char *csv = predict(MATRIX, fresh_rows, quoted("%s, 'top_k': 3", keep));
    assert_contains(csv, "id,\"*/ \"\"colour\"\"?\?/\",prediction,");
    assert_contains(csv, ",\"a,\"\"b\"\"\",");
    assert_contains(csv, ",\"fair, or \"\"so\"\"\",0.");
    assert_contains(csv, "\nrow 59,");
    cJSON_Delete(predict_json(MATRIX, quoted(", %s", keep)));
    assert_contains(written.data, ":\"back\\\\slash\",\"prediction\":");
}

static void test_probabilities_logits_and_ranks_agree(void **state)
{
    (void)state;
    static const char *const labels[] = {FAIR, "low", GOOD};
    cJSON *plain = predict_json(MULTICLASS, "");
    cJSON *logits = predict_json(MULTICLASS, ", 'logits': true");
    cJSON *ranks = predict_json(MULTICLASS, ", 'top_k': 2");
    for (const cJSON *p = plain->child, *l = logits->child, *r = ranks->child; p;
         p = p->next, l = l->next, r = r->next) {
        double powers[3], shares[3];
        const cJSON *logit = l->child->next, *share = p->child->next;
        for (int i = 0; i < 3; i++, logit = logit->next, share = share->next) {
            assert_string_equal(logit->string + strlen("logit_"), labels[i]);
            powers[i] = exp(logit->valuedouble);
            shares[i] = share->valuedouble;
        }
        int best = 0, worst = 0, named = 0;
        const double *thresholds = models[MULTICLASS]->model.thresholds;
        for (int i = 0; i < 3; i++) {
            assert_near(shares[i], powers[i] / (powers[0] + powers[1] + powers[2]), 1e-6);
            best = shares[i] > shares[best] ? i : best;
            worst = shares[i] < shares[worst] ? i : worst;
            named = shares[i] / thresholds[i] > shares[named] / thresholds[named] ? i : named;
        }
        assert_string_equal(json_text(p, "prediction", ""), labels[named]);
        assert_string_equal(json_text(r, "top1_label", ""), labels[best]);
        int second = 0;
        while (second < 2 && (second == best || second == worst))
            second++;
        assert_string_equal(json_text(r, "top2_label", ""), labels[second]);
        assert_near(json_number(r, "top2_prob", NAN), shares[second], 0);
    }
    cJSON_Delete(plain);
    cJSON_Delete(logits);
    cJSON_Delete(ranks);
}

static void test_thresholds(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        double threshold;
    } cases[] = {{"", 0.48},
                 {", 'threshold': 0.55", 0.55},
                 {", 'threshold': 0", 0},
                 {", 'threshold': 1", 1},
                 {", 'member': 't0_wide'", 0.5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cJSON *rows = predict_json(BINARY, cases[i].options);
        for (const cJSON *row = rows->child; row; row = row->next)
            assert_string_equal(json_text(row, "prediction", ""),
                                json_number(row, "prob_yes", NAN) > cases[i].threshold ? "yes"
                                                                                       : "no");
        cJSON_Delete(rows);
    }
}

static void test_members_add_up_to_the_ensemble(void **state)
{
    (void)state;
    const struct ensemble *ensemble = &models[REGRESSION]->model.ensemble;
    double sum = ensemble->mixture->bias[0];
    for (int i = 0; i < ensemble->count; i++) {
        cJSON *rows = predict_json(
            REGRESSION, quoted(", 'logits': true, 'member': '%s'", ensemble->members[i]->name));
        sum += ensemble->mixture->values[i] * json_number(rows->child, "logit", NAN);
        cJSON_Delete(rows);
    }
    cJSON *rows = predict_json(REGRESSION, ", 'logits': true");
    const struct target *price = models[REGRESSION]->model.context.encoder->targets;
    assert_near(json_number(rows->child, "logit", NAN), sum, 1e-5);
    assert_near(json_number(rows->child, "prediction", NAN), price->center + price->scale * sum,
                1e-5);
    cJSON_Delete(rows);
}

static void test_refusals_leave_no_file(void **state)
{
    (void)state;
    static const struct {
        int blueprint;
        adanet_status status;
        const char *options, *words;
    } cases[] = {
        {REGRESSION, ADANET_ERR_USAGE, "'threshold': 0.3", "needs a binary target"},
        {REGRESSION, ADANET_ERR_USAGE, "'top_k': 2", "needs classes"},
        {BINARY, ADANET_ERR_USAGE, "'threshold': 2", "threshold"},
        {BINARY, ADANET_ERR_USAGE, "'top_k': 2, 'logits': true", "not both"},
        {BINARY, ADANET_ERR_USAGE, "'member': 't0_wid'", "did you mean 't0_wide'"},
        {BINARY, ADANET_ERR_USAGE, "'treshold': 0.3", "threshold"},
        {BINARY, ADANET_ERR_USAGE, "'keep': 'prediction'", "two columns of that name"},
        {BINARY, ADANET_ERR_DATA, "'strict': true", "fresh.csv"},
    };
    const char *output = scratch_path("refused.csv");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(predict_to(models[cases[i].blueprint], fresh_rows, cases[i].options, output),
                       cases[i].status, cases[i].words);
        assert_false(path_exists(output));
    }
}

static void test_no_output_replaces_an_input(void **state)
{
    (void)state;
    struct sample *sample = sample_new(BINARY);
    const char *file = scratch_path(MODEL_FILE_NAME);
    const char *link = scratch_path("link.c");
    assert_ok(file_write(file, &sample->file, &test_error));
    assert_int_equal(symlink(file, link), 0);
    adanet_model *model;
    assert_ok(adanet_model_load(scratch_path("."), &model, &test_error));
    assert_refused(predict_to(model, fresh_rows, "", fresh_rows), ADANET_ERR_USAGE, "is an input");
    assert_refused(predict_to(model, fresh_rows, "", file), ADANET_ERR_USAGE, "model itself");
    assert_refused(predict_to(model, fresh_rows, "", link), ADANET_ERR_USAGE, "model itself");
    assert_refused(predict_to(model, fresh_rows, "", scratch_file("results.db", "")),
                   ADANET_ERR_USAGE, "the run's own files");
    char *report;
    assert_refused(adanet_model_export(model, "onnx", NULL, file, &report, &test_error),
                   ADANET_ERR_USAGE, "model itself");
    assert_refused(
        adanet_model_export(model, "c", NULL, scratch_path("link.h"), &report, &test_error),
        ADANET_ERR_USAGE, "model itself");
    adanet_model_free(model);
    sample_free(sample);
}

/* ---- Evaluation ---- */

static void test_scores_follow_from_the_predictions(void **state)
{
    (void)state;
    cJSON *rows = predict_json(REGRESSION, ", 'keep': 'price'");
    double mean = models[REGRESSION]->model.context.encoder->targets[0].center;
    double squares = 0, constant_squares = 0;
    for (const cJSON *row = rows->child; row; row = row->next) {
        double price = strtod(json_text(row, "price", ""), NULL);
        squares += pow(json_number(row, "prediction", NAN) - price, 2);
        constant_squares += pow(mean - price, 2);
    }
    cJSON *scores;
    assert_ok(evaluate(REGRESSION, fresh_rows, "", &scores));
    assert_near(json_number(scores, "rows", NAN), 60, 0);
    assert_near(json_number(scores, "rmse", NAN), sqrt(squares / 60), 1e-5);
    assert_near(json_number(json_get(scores, "constant"), "rmse", NAN), sqrt(constant_squares / 60),
                1e-5);
    assert_true(json_number(scores, "unseen_categories", NAN) > 0);
    cJSON_Delete(scores);
    cJSON_Delete(rows);
}

static void test_blank_and_unseen_labels_are_counted(void **state)
{
    (void)state;
    struct buffer csv = {0};
    assert_ok(file_read(sample_table("labels.csv", 0, true), &csv, &test_error));
    static const char *const grades[] = {"", "", "superb"};
    cJSON *scores = NULL;
    for (size_t i = 0; i < COUNT_OF(grades); i++) {
        assert_refused(evaluate(MATRIX, scratch_file("labels.csv", csv.data), "", &scores),
                       ADANET_ERR_DATA, "no row to score");
        buffer_printf(&csv, "x,9,1e10,1007,red,shop 1,2001-02-03,0.5,900,50,no,1,%s\n", grades[i]);
    }
    assert_ok(evaluate(MATRIX, scratch_file("labels.csv", csv.data), "", &scores));
    assert_near(json_number(scores, "rows", NAN), 1, 0);
    assert_near(json_number(scores, "accuracy", NAN), 0, 0);
    assert_near(json_number(scores, "blank_targets", NAN), 2, 0);
    assert_near(json_number(scores, "unseen_labels", NAN), 1, 0);
    cJSON_Delete(scores);
    buffer_free(&csv);
}

static void test_thread_counts_change_nothing(void **state)
{
    (void)state;
    const char *many = sample_table("many.csv", 5 * MODEL_BLOCK_ROWS + 1, true);
    char *alone = strdup(predict(MIXED, many, "'threads': 1, 'keep': 'id'"));
    assert_contains(alone, quoted("\nrow %d,", 5 * MODEL_BLOCK_ROWS));
    assert_string_equal(predict(MIXED, many, "'threads': 3, 'keep': 'id'"), alone);
    free(alone);
    cJSON *one, *three;
    assert_ok(evaluate(MIXED, many, "'threads': 1", &one));
    assert_ok(evaluate(MIXED, many, "'threads': 3", &three));
    assert_true(cJSON_Compare(one, three, true));
    cJSON_Delete(one);
    cJSON_Delete(three);
}

static adanet_status predict_files(const char *const *paths, size_t count, int threads)
{
    adanet_table *table;
    assert_ok(adanet_table_from_files(paths, count, &table, &test_error));
    const char *output = scratch_path("predictions");
    adanet_status status = adanet_model_predict_file(
        models[MIXED], table, quoted("{'threads': %d, 'keep': 'id'}", threads), output, NULL,
        &test_error);
    adanet_table_free(table);
    written.size = 0;
    return status == ADANET_OK ? file_read(output, &written, &test_error) : status;
}

/* Each file is a batch, which is read while the one before is predicted. */
static void test_reading_ahead_changes_neither_rows_nor_faults(void **state)
{
    (void)state;
    const char *paths[] = {sample_table("long.csv", 3 * MODEL_BLOCK_ROWS, true),
                           sample_table("short.csv", 7, true),
                           sample_table("longer.csv", 4 * MODEL_BLOCK_ROWS, true),
                           scratch_file("unfit.csv", "id,other\n1,2\n")};
    SCOPED(buffer_free) struct buffer apart = {0};
    for (int i = 0; i < 3; i++) {
        const char *text = predict(MIXED, paths[i], "'keep': 'id'");
        buffer_add_text(&apart, i == 0 ? text : strchr(text, '\n') + 1);
    }
    for (int threads = 1; threads <= 3; threads++) {
        assert_ok(predict_files(paths, 3, threads));
        assert_string_equal(written.data, apart.data);
        assert_refused(predict_files(paths, 4, threads), ADANET_ERR_DATA, "unfit.csv");
    }
}

/* ---- From memory ---- */

enum { ROWS = MODEL_BLOCK_ROWS + 8, MOST_COLUMNS = 12, THREADS = 4 };

/* Its `values` are the rows of the fresh table, over and over. */
struct batch {
    const adanet_model *model;
    const adanet_value *values;
    double outputs[ROWS * MOST_COLUMNS];
    adanet_status status;
};

static void *predict_batch(void *context)
{
    struct batch *batch = context;
    adanet_predictor *predictor, *of_member;
    batch->status =
        adanet_predictor_new(batch->model, "{\"member\":\"t1_graph\"}", &of_member, NULL);
    if (batch->status == ADANET_OK)
        batch->status = adanet_predictor_new(batch->model, NULL, &predictor, NULL);
    if (batch->status != ADANET_OK)
        return NULL;
    for (int i = 0; batch->status == ADANET_OK && i < 6; i++)
        batch->status = adanet_predict(i % 2 ? predictor : of_member, batch->values, ROWS,
                                       batch->outputs, NULL);
    adanet_predictor_free(predictor);
    adanet_predictor_free(of_member);
    return NULL;
}

static void check_outputs(const adanet_model *model, const double *outputs, const cJSON *row)
{
    for (size_t i = 0; i < adanet_model_output_count(model); i++) {
        const cJSON *want = json_get(row, adanet_model_output_name(model, i));
        const char *label = adanet_model_label(model, i, outputs[i]);
        assert_int_equal(label != NULL, cJSON_IsString(want));
        if (label)
            assert_string_equal(label, want->valuestring);
        else
            assert_near(outputs[i], want->valuedouble, 1e-5);
    }
}

static void test_many_threads_predict_what_the_file_holds(void **state)
{
    (void)state;
    const adanet_model *model = models[MIXED];
    size_t inputs = adanet_model_input_count(model);
    cJSON *names = cJSON_CreateArray();
    for (size_t i = 0; i < inputs; i++)
        json_add_text(names, NULL, adanet_model_input_name(model, i));
    char *keep;
    assert_ok(json_finish(names, &keep, &test_error));
    cJSON *rows = predict_json(MIXED, quoted(", 'keep': %s", keep));
    static adanet_value values[ROWS * MOST_COLUMNS];
    for (size_t i = 0; i < ROWS * inputs; i++)
        values[i].text = json_text(cJSON_GetArrayItem(rows, (int)(i / inputs % 60)),
                                   adanet_model_input_name(model, i % inputs), NULL);

    static struct batch batches[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        batches[i].model = model;
        batches[i].values = values;
        assert_int_equal(pthread_create(&threads[i], NULL, predict_batch, &batches[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(batches[i].status, ADANET_OK);
        assert_memory_equal(batches[i].outputs, batches[0].outputs, sizeof batches[0].outputs);
    }
    for (int row = 0; row < ROWS; row++)
        check_outputs(model, batches[0].outputs + row * adanet_model_output_count(model),
                      cJSON_GetArrayItem(rows, row % 60));
    cJSON_Delete(rows);
    free(keep);
}

static void test_indices_out_of_range_give_null(void **state)
{
    (void)state;
    const adanet_model *model = models[BINARY];
    assert_null(adanet_model_input_name(model, adanet_model_input_count(model)));
    assert_null(adanet_model_output_name(model, 3));
    assert_string_equal(adanet_model_label(model, 0, 1), "yes");
    assert_null(adanet_model_label(model, 1, 1));
    assert_null(adanet_model_label(model, 3, 1));
    static const double not_labels[] = {-1, 0.5, 2, NAN};
    for (size_t i = 0; i < COUNT_OF(not_labels); i++)
        assert_null(adanet_model_label(model, 0, not_labels[i]));
    assert_refused(adanet_predict(NULL, NULL, 1, NULL, &test_error), ADANET_ERR_USAGE, "NULL");
}

static int set_up(void **state)
{
    (void)state;
    for (int i = 0; i < BLUEPRINT_COUNT; i++)
        models[i] = sample_load(i);
    fresh_rows = sample_table("fresh.csv", 60, true);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (int i = 0; i < BLUEPRINT_COUNT; i++)
        adanet_model_free(models[i]);
    buffer_free(&written);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_rows_give_only_a_header),
        cmocka_unit_test(test_numbers_keep_eight_digits),
        cmocka_unit_test(test_cells_stay_as_spelled),
        cmocka_unit_test(test_probabilities_logits_and_ranks_agree),
        cmocka_unit_test(test_thresholds),
        cmocka_unit_test(test_members_add_up_to_the_ensemble),
        cmocka_unit_test(test_refusals_leave_no_file),
        cmocka_unit_test(test_no_output_replaces_an_input),
        cmocka_unit_test(test_scores_follow_from_the_predictions),
        cmocka_unit_test(test_blank_and_unseen_labels_are_counted),
        cmocka_unit_test(test_thread_counts_change_nothing),
        cmocka_unit_test(test_reading_ahead_changes_neither_rows_nor_faults),
        cmocka_unit_test(test_many_threads_predict_what_the_file_holds),
        cmocka_unit_test(test_indices_out_of_range_give_null),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
