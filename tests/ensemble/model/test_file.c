/* Members, the runner, and the model file. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/files.h"
#include "ensemble/model/file/safetensors.h"
#include "tests/ensemble/model/sample.h"

#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/encode.h"
#include "ensemble/model/intervals/spread.h"
#include "ensemble/model/runner/runner.h"
#include "tests/support/check.h"

enum { MOST_VALUES = 128 };

/* ---- The runner, against the definition applied to one row at a time ---- */

struct place {
    const struct sample *sample;
    struct workspace *workspace;
    struct rows row;
    int fold;
};

static void define_layer(const struct place *place, const struct member *member, int layer,
                         float *out);

static void define_mixture(const struct place *place, const struct ensemble *ensemble, float *out)
{
    float inputs[MEMBER_COUNT][MOST_VALUES];
    const float *pointers[MEMBER_COUNT];
    for (int i = 0; i < ensemble->count; i++) {
        const struct member *member = ensemble->members[i];
        const char *name = ensemble->mixture->type == MIXTURE_MATRIX ? "last_layer" : "logits";
        define_layer(place, member, spec_find_layer(member->spec, name), inputs[i]);
        pointers[i] = inputs[i];
    }
    mixture_apply(ensemble->mixture, pointers, 1, out);
}

static void define_layer(const struct place *place, const struct member *member, int layer,
                         float *out)
{
    float links[2][MOST_VALUES];
    for (int i = 0; i < member->plan->link_count; i++)
        define_layer(place, member->links[i].member, member->links[i].layer, links[i]);
    struct feed feed = {.rows = &place->row, .links = (const float *[]){links[0], links[1]}};
    assert_ok(network_run(member->networks[place->fold], place->workspace, &feed,
                          (struct row_list){.count = 1}, &(struct tap){layer, out}, 1,
                          &test_error));
    if (layer != spec_find_layer(member->spec, "logits"))
        return;
    const struct objective *objective = place->sample->objective;
    if (member->transforms)
        transform_undo(member->transforms, objective->target_count, logits_per_target(objective),
                       out, 1);
    float offset[MOST_VALUES] = {0};
    if (member->offset.mixture)
        define_mixture(place, &member->offset, offset);
    for (int i = 0; i < objective->logit_count; i++)
        out[i] += offset[i];
}

static float *run(const struct model *model, const struct rows *rows, int fold)
{
    struct model_runner *runner;
    float *logits = NEW(float, rows->count * model->context.objective->logit_count);
    assert_ok(model_runner_new(model, &runner, &test_error));
    assert_ok(model_runner_logits(runner, rows, fold, logits, &test_error));
    model_runner_free(runner);
    return logits;
}

static void check_row(struct place *place, size_t row, const float *mean, const float *last_fold)
{
    const struct model *model = &place->sample->model;
    int width = model->context.objective->logit_count;
    place->row = place->sample->dataset->rows;
    place->row.numbers += row % place->row.count * place->row.number_count;
    place->row.codes += row % place->row.count * place->row.category_count;
    place->row.count = 1;
    float logits[MOST_VALUES] = {0};
    double want[MOST_VALUES] = {0};
    for (place->fold = 0; place->fold < model->context.fold_count; place->fold++) {
        define_mixture(place, &model->ensemble, logits);
        for (int i = 0; i < width; i++)
            want[i] += logits[i] / model->context.fold_count;
    }
    for (int i = 0; i < width; i++) {
        assert_near(mean[row * width + i], want[i], 2e-5);
        assert_near(last_fold[row * width + i], logits[i], 2e-5);
    }
}

/* The same values over and over, so that they fill more than one of the runner's blocks. */
static void *repeated(const void *values, size_t size, size_t times)
{
    char *copies = NEW(char, size *times);
    for (size_t i = 0; i < size * times; i++)
        copies[i] = ((const char *)values)[i % size];
    return copies;
}

static void test_runner_follows_the_definition(void **state)
{
    (void)state;
    for (int blueprint = 0; blueprint < BLUEPRINT_COUNT; blueprint++) {
        struct sample *sample = sample_new(blueprint);
        const struct model *model = &sample->model;
        const struct rows *rows = &sample->dataset->rows;
        size_t times = MODEL_BLOCK_ROWS / rows->count + 1;
        struct rows many = *rows;
        many.count *= times;
        many.numbers =
            repeated(rows->numbers, rows->count * rows->number_count * sizeof(float), times);
        many.codes =
            repeated(rows->codes, rows->count * rows->category_count * sizeof(uint32_t), times);
        float *mean = run(model, &many, ALL_FOLDS);
        float *last_fold = run(model, &many, model->context.fold_count - 1);
        struct place place = {.sample = sample};
        assert_ok(workspace_new(model->context.device, &place.workspace, &test_error));
        for (size_t row = 0; row < many.count; row += 17)
            check_row(&place, row, mean, last_fold);
        free(many.numbers);
        free(many.codes);
        workspace_free(place.workspace);
        free(mean);
        free(last_fold);
        sample_free(sample);
    }
}

/* ---- Members ---- */

static void test_picked_rows_get_their_own_offsets(void **state)
{
    const struct sample *sample = *state;
    const struct member *member = sample->members[RESIDUAL];
    struct workspace *workspace;
    assert_ok(workspace_new(sample->model.context.device, &workspace, &test_error));
    const float offsets[200] = {10, 20, 30};
    struct feed feed = {.rows = &sample->dataset->rows, .offset = offsets};
    float all[3], picked[2];
    struct tap tap = {member_output_layer(member, MIXTURE_SCALAR), all};
    assert_ok(member_run(member, 1, workspace, &feed, (struct row_list){NULL, 3}, &tap, 1, NULL));
    tap.values = picked;
    struct row_list rows = {(uint32_t[]){2, 0}, 2};
    assert_ok(member_run(member, 1, workspace, &feed, rows, &tap, 1, NULL));
    assert_true(all[2] > 25 && all[0] < 15);
    assert_near(picked[0], all[2], 1e-6);
    assert_near(picked[1], all[0], 1e-6);
    workspace_free(workspace);
}

static void test_closure_lists_each_member_once_after_its_sources(void **state)
{
    const struct sample *sample = *state;
    struct ensemble residual;
    assert_ok(ensemble_select(&sample->model.ensemble, (bool[]){false, false, true, false},
                              &residual, &test_error));
    struct member **members;
    int count;
    assert_ok(ensemble_closure(&residual, &members, &count, &test_error));
    assert_int_equal(count, 4);
    for (int i = WIDE; i <= RESIDUAL; i++)
        assert_ptr_equal(members[i], sample->members[i]);
    free(members);
    ensemble_free(&residual);
}

static void test_bad_links_are_refused(void **state)
{
    const struct sample *sample = *state;
    static const char *const cases[][2] = {
        {"'member': 't9_gone'", "'t9_gone', which is not a member"},
        {"'member': 't0_wide', 'layer': 'nowhere'", "has no layer 'nowhere'"},
    };
    int references = sample->members[WIDE]->references;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cJSON *json = parsed("{'name': 'x', 'inputs': [{'type': 'link', 'member': 't0_wide'},"
                             " {'type': 'link', %s}]}",
                             cases[i][0]);
        struct recipe defaults = recipe_defaults();
        struct spec *spec;
        struct member *member;
        assert_ok(spec_parse(json, &defaults, &spec, &test_error));
        assert_refused(member_new(&sample->model.context, spec, 3, sample->members, MEMBER_COUNT,
                                  &member, &test_error),
                       ADANET_ERR_USAGE, cases[i][1]);
        assert_int_equal(sample->members[WIDE]->references, references);
        cJSON_Delete(json);
    }
}

static void assert_encodes_to(const struct model *model, const struct buffer *want)
{
    struct buffer got = {0};
    assert_ok(model_encode(model, &got, &test_error));
    assert_int_equal(got.size, want->size);
    assert_memory_equal(got.data, want->data, want->size);
    buffer_free(&got);
}

/* What a resumed search does. */
static void test_lone_members_rebuild_the_same_model(void **state)
{
    const struct sample *sample = *state;
    const struct member_context *context = &sample->model.context;
    struct member *members[MEMBER_COUNT];
    for (int i = 0; i < MEMBER_COUNT; i++) {
        struct buffer blob = {0};
        assert_ok(member_encode(sample->members[i], &blob, &test_error));
        if (i == GRAPH || i == RESIDUAL)
            assert_refused(
                member_decode(context, blob.data, blob.size, NULL, 0, &members[i], &test_error),
                ADANET_ERR_DATA, "t0_wide");
        assert_ok(
            member_decode(context, blob.data, blob.size, members, i, &members[i], &test_error));
        buffer_free(&blob);
    }
    struct model model = sample->model;
    cJSON *json = ensemble_to_json(&sample->model.ensemble);
    assert_ok(ensemble_from_json(sample->objective, json, members, MEMBER_COUNT, &model.ensemble,
                                 &test_error));
    for (int i = 0; i < MEMBER_COUNT; i++)
        member_release(members[i]);
    assert_encodes_to(&model, &sample->file);
    ensemble_free(&model.ensemble);
    cJSON_Delete(json);
}

/* ---- The file ---- */

static void check_size_bound(const struct sample *sample)
{
    size_t bound;
    assert_ok(model_base_bytes(&sample->model.context, &bound, &test_error));
    assert_null(sample->model.spreads); /* so the room that is kept for intervals goes unused */
    bound -= spreads_most_bytes(sample->model.context.encoder);
    const struct ensemble *ensemble = &sample->model.ensemble;
    for (int i = 0; i < MEMBER_COUNT; i++)
        bound += model_member_bytes(sample->members[i]);
    for (int i = 0; ensemble->mixture->type == MIXTURE_MATRIX && i < ensemble->count; i++)
        bound += model_matrix_bytes(ensemble->members[i]);
    assert_in_range(bound, sample->file.size, sample->file.size + 4096);
}

static void test_a_loaded_model_is_the_saved_one(void **state)
{
    (void)state;
    for (int blueprint = 0; blueprint < BLUEPRINT_COUNT; blueprint++) {
        struct sample *sample = sample_new(blueprint);
        adanet_model *loaded;
        assert_ok(
            adanet_model_from_bytes(sample->file.data, sample->file.size, &loaded, &test_error));
        assert_encodes_to(&loaded->model, &sample->file);
        const struct rows *rows = &sample->dataset->rows;
        float *want = run(&sample->model, rows, ALL_FOLDS);
        float *got = run(&loaded->model, rows, ALL_FOLDS);
        assert_memory_equal(got, want, rows->count * sample->objective->logit_count * sizeof *got);
        check_size_bound(sample);
        free(want);
        free(got);
        adanet_model_free(loaded);
        sample_free(sample);
    }
}

/* Loads from a block of just that size, so that a sanitizer sees any overrun. */
static void assert_not_a_model(const char *bytes, size_t size, const char *words)
{
    char *copy = memcpy(NEW(char, size), bytes, size);
    adanet_model *model;
    assert_refused(adanet_model_from_bytes(copy, size, &model, &test_error), ADANET_ERR_DATA,
                   words);
    assert_null(model);
    free(copy);
}

static void test_truncated_and_altered_files_are_refused(void **state)
{
    struct buffer *file = &((struct sample *)*state)->file;
    for (size_t size = SAFETENSORS_SNIFF_SIZE; size < file->size; size += 397)
        assert_not_a_model(file->data, size, "truncated");
    assert_not_a_model(file->data, file->size - 1, "truncated");
    assert_not_a_model(file->data, file->size + 1, "checksum");
    for (size_t at = 0; at < file->size; at += at < 128 ? 1 : 101) {
        file->data[at] ^= 1;
        assert_not_a_model(file->data, file->size, "model");
        file->data[at] ^= 1;
    }
}

static void test_foreign_files_are_refused(void **state)
{
    const struct sample *sample = *state;
    assert_not_a_model("", 0, "an empty file");
    assert_not_a_model("size,price\n1,2\n", 15, "not an adanet model");
    assert_not_a_model("\2\0\0\0\0\0\0\0{}", 10, "this safetensors file is not an adanet model");
    struct buffer blob = {0};
    assert_ok(member_encode(sample->members[WIDE], &blob, &test_error));
    assert_not_a_model(blob.data, blob.size, "not an adanet model");
    buffer_free(&blob);

    adanet_model *model;
    assert_refused(
        adanet_model_load(scratch_file("table.csv", "a,b\n1,2\n3,4\n"), &model, &test_error),
        ADANET_ERR_DATA, "table.csv: this is not an adanet model");
    assert_refused(adanet_model_load(scratch_path("absent"), &model, &test_error), ADANET_ERR_IO,
                   "absent");
    assert_refused(adanet_model_load(scratch_path("."), &model, &test_error), ADANET_ERR_IO,
                   "holds no model.safetensors");
}

/* As quoted(), and with ` for the escaped quotes within the metadata. */
static struct buffer header_text(const char *text)
{
    struct buffer out = {0};
    for (const char *c = quoted("%s", text); *c; c++)
        buffer_add(&out, *c == '`' ? "\\\"" : c, *c == '`' ? 2 : 1);
    return out;
}

/* Replaces text in the header, and mends the header's size and the checksum. */
static struct buffer forge(const struct buffer *file, const char *old, const char *new)
{
    struct buffer texts[] = {header_text(old), header_text(new)};
    const char *at =
        texts[0].data ? memmem(file->data, file->size, texts[0].data, texts[0].size) : NULL;
    if (!at)
        fail_msg("the file has no %s", old);
    size_t before = (size_t)(at - file->data);
    struct buffer forged = {0};
    buffer_add(&forged, file->data, before);
    buffer_add(&forged, texts[1].data, texts[1].size);
    buffer_add(&forged, at + texts[0].size, file->size - before - texts[0].size);
    uint64_t length;
    memcpy(&length, forged.data, sizeof length);
    length += forged.size - file->size;
    memcpy(forged.data, &length, sizeof length);
    safetensors_seal(forged.data, forged.size);
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    return forged;
}

static void test_a_true_checksum_earns_no_trust(void **state)
{
    const struct sample *sample = *state;
    static const char *const cases[][3] = {
        {"'format_version':'2'", "'format_version':'3'", "newer format (version 3"},
        {"'format_version':'2',", "", "no format version"},
        {"'encoder':", "'decoder':", "no 'encoder'"},
        {"`folds`:3", "`folds`:4", "lack some folds"},
        {"`folds`:3", "`folds`:2", "it has 3 folds of 2"},
        {"`folds`:3,`spec`", "`folds`:2,`spec`", "is not 2 x"},
        {"`folds`:3", "`folds`:0", "folds"},
        {"`units`:9", "`units`:60000", "x 60000 floats"},
        {"`thresholds`:[", "`thresholds`:[0.5,", "do not fit its targets"},
        {"`iteration`:0", "`iteration`:7", "do not match its name"},
        {"`member`:`t0_wide`", "`member`:`t1_graph`", "not a member"},
        {"`members`:[`t0_wide`", "`members`:[`t1_residual`", "'t1_residual' is missing"},
        {"`members`:[`t0_wide`", "`members`:[`t1_graph`", "twice"},
        {"`type`:`scalar`", "`type`:`tensor`", "no known type"},
        {"`transforms`:[", "`transforms`:[{},", "one transform per target"},
        {"'dtype':'F32'", "'dtype':'F16'", "floats"},
        {"'data_offsets':[0,", "'data_offsets':[4,", "floats"},
        {"'t0_plain/", "'t0_plane/", "is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer forged = forge(&sample->file, cases[i][0], cases[i][1]);
        assert_not_a_model(forged.data, forged.size, cases[i][2]);
        buffer_free(&forged);
    }
    struct buffer forged = forge(&sample->file, "'dtype'", "'dtype'");
    buffer_add(&forged, &(float){1}, sizeof(float));
    safetensors_seal(forged.data, forged.size);
    assert_not_a_model(forged.data, forged.size, "no member uses");
    forged.size -= sizeof(float);
    memcpy(forged.data + forged.size - sizeof(float), &(float){NAN}, sizeof(float));
    safetensors_seal(forged.data, forged.size);
    assert_not_a_model(forged.data, forged.size, "not a finite number");
    buffer_free(&forged);
}

static void test_description(void **state)
{
    const struct sample *sample = *state;
    adanet_model *model = sample_load(REGRESSION);
    char *text;
    assert_ok(adanet_model_describe(model, &text, &test_error));
    assert_contains(text, quoted("'targets':[{'name':'price','kind':'regression'}]"));
    assert_contains(text, quoted("{'name':'when','type':'datetime'}"));
    assert_contains(text, quoted("'weight':null,'norm':null,'weights':null"));
    assert_contains(text, quoted("'transform':'log','offset':[{'name':'t0_wide','weight':"));
    assert_contains(text, quoted("'width':9,'parameters':0,'inputs':[],'member':'t0_wide',"
                                 "'layer':'hidden_1'"));
    cJSON *json = cJSON_Parse(text);
    assert_near(json_number(json, "bytes", 0), (double)sample->file.size, 0);
    assert_int_equal(cJSON_GetArraySize(json_get(json, "members")), MEMBER_COUNT);
    const cJSON *wide = json_get(json, "members")->child;
    assert_near(json_number(wide, "weight", 0), sample->model.ensemble.mixture->values[0], 0);

    struct member *again = sample_member(sample, 0, cJSON_Duplicate(json_get(wide, "spec"), true));
    assert_near(json_number(wide, "parameters", 0), 3.0 * (double)again->plan->parameter_count, 0);
    member_release(again);
    cJSON_Delete(json);
    adanet_free(text);
    adanet_model_free(model);
}

static int set_up(void **state)
{
    *state = sample_new(REGRESSION);
    return 0;
}

static int tear_down(void **state)
{
    sample_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_runner_follows_the_definition),
        cmocka_unit_test(test_picked_rows_get_their_own_offsets),
        cmocka_unit_test(test_closure_lists_each_member_once_after_its_sources),
        cmocka_unit_test(test_bad_links_are_refused),
        cmocka_unit_test(test_lone_members_rebuild_the_same_model),
        cmocka_unit_test(test_a_loaded_model_is_the_saved_one),
        cmocka_unit_test(test_truncated_and_altered_files_are_refused),
        cmocka_unit_test(test_foreign_files_are_refused),
        cmocka_unit_test(test_a_true_checksum_earns_no_trust),
        cmocka_unit_test(test_description),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
