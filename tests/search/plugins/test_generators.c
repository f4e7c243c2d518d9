/* The built-in generators, and finding and loading plugins. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "subnetworks/spec.h"
#include "tests/search/plugins/harness.h"

static struct spec *parse_proposed(int position)
{
    struct recipe recipe = recipe_defaults();
    struct spec *spec;
    assert_ok(spec_parse(proposed_spec(position), &recipe, &spec, &test_error));
    return spec;
}

static void assert_proposed(int position, const char *name, double complexity)
{
    struct spec *spec = parse_proposed(position);
    assert_string_equal(spec->name, name);
    assert_near(spec->complexity * spec->complexity, complexity * complexity, 1e-12);
    spec_free(spec);
}

/* A view whose members, m0 to the newest, have the depths given as digits. */
static const char *view_of_depths(const char *options, const char *depths)
{
    struct buffer members = {0};
    for (int i = 0; depths[i]; i++)
        buffer_printf(&members, "%s{'name': 'm%d', 'spec': {'hparams': {'num_layers': %d}}}",
                      i ? "," : "", i, depths[i] - '0');
    const char *view = quoted("{'options': {%s}, 'ensemble': {'members': [%s]}}", options,
                              members.data ? members.data : "");
    buffer_free(&members);
    return view;
}

static void test_simple_dnn_follows_the_newest_member(void **state)
{
    (void)state;
    assert_ok(call_named("simple_dnn", view_of_depths("'learn_mixture_weights': true", "")));
    assert_int_equal(outcome.proposals.count, 2);
    assert_proposed(0, "linear", 0);
    assert_proposed(1, "1_layer_dnn", 1);
    assert_contains(outcome.json, "'hidden_units':[32],'dropout':0,");

    assert_ok(call_named("simple_dnn", view_of_depths("'initial_num_layers': 4", "")));
    assert_proposed(0, "4_layer_dnn", 2);

    assert_ok(call_named("simple_dnn", view_of_depths("'layer_size': 5, 'dropout': 0.1", "73")));
    assert_contains(outcome.json, "'3_layer_dnn','hidden_units':[5,5,5],'dropout':0.1,");
    assert_proposed(1, "4_layer_dnn", 2);
}

/* What a dense layer reads, such as "hidden_1 m2.hidden_1". */
static void assert_reads(const struct spec *spec, const char *dense, const char *expected)
{
    const struct layer *input = &spec->layers[spec->layers[spec_find_layer(spec, dense)].inputs[0]];
    bool joined = input->kind == LAYER_CONCAT;
    struct buffer text = {0};
    for (int i = 0; i < (joined ? input->input_count : 1); i++) {
        const struct layer *part = joined ? &spec->layers[input->inputs[i]] : input;
        if (part->kind == LAYER_LINK)
            buffer_printf(&text, " %s.%s", part->member, part->layer);
        else
            buffer_printf(&text, " %s", part->name);
    }
    assert_string_equal(text.data + 1, expected);
    buffer_free(&text);
}

static void test_linked_reads_the_layer_below(void **state)
{
    (void)state;
    assert_ok(call_named("linked", view_of_depths("", "")));
    assert_proposed(0, "1_layer_linked", 1);
    assert_null(strstr(outcome.json, "'link'"));

    assert_ok(call_named("linked", view_of_depths("'max_links': 2", "1311")));
    struct spec *spec = parse_proposed(1);
    assert_string_equal(spec->name, "4_layer_linked");
    assert_reads(spec, "hidden_2", "hidden_1 m3.hidden_1 m2.hidden_1");
    assert_reads(spec, "hidden_3", "hidden_2 m1.hidden_2");
    assert_reads(spec, "hidden_4", "hidden_3 m1.hidden_3");
    assert_reads(spec, "logits", "hidden_4");
    spec_free(spec);
}

static void test_linked_stays_within_the_layer_limit(void **state)
{
    (void)state;
    char depths[41] = "";
    for (int depth = 4; depth <= 32; depth++) {
        memset(depths, '0' + depth, sizeof depths - 1);
        assert_ok(call_named("linked", view_of_depths("'max_links': 160", depths)));
        int count = outcome.proposals.count;
        assert_int_equal(count, depth < 32 ? 2 : 1);
        spec_free(parse_proposed(count - 1));
    }
}

static void test_pool_takes_a_list_or_an_object(void **state)
{
    (void)state;
    assert_ok(call_named("pool", "{'options': {'candidates': [{'name': 'z'}, {'epochs': 2}]}}"));
    assert_string_equal(outcome.json, "[{'spec':{'name':'z'},'prune':[]},"
                                      "{'spec':{'epochs':2,'name':'candidate_1'},'prune':[]}]");

    assert_ok(call_named("pool", "{'iteration': 5, 'options': {'candidates':"
                                 " {'z': {'hidden_units': [3]}, 'off': null, 'a': {}}}}"));
    assert_int_equal(outcome.proposals.count, 2);
    assert_proposed(0, "a", 0);
    assert_proposed(1, "z", 1);
}

static void test_bad_options_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"simple_dnn", "'layer_sise': 3",
         "generator simple_dnn: unknown option 'layer_sise'; did you mean 'layer_size'?"},
        {"simple_dnn", "'layer_size': 'big'",
         "option layer_size must be a whole number from 1 to 1048576, not the text 'big'"},
        {"simple_dnn", "'layer_size': 2.5", "not 2.5"},
        {"simple_dnn", "'layer_size': 1e30", "not 1e+30"},
        {"simple_dnn", "'layer_size': true", "not true"},
        {"simple_dnn", "'dropout': 1", "a number from 0 to 0.99, not 1"},
        {"simple_dnn", "'learn_mixture_weights': 1", "must be true or false"},
        {"linked", "'initial_num_layers': 0", "from 1 to 32, not 0"},
        {"linked", "'activation': []", "option activation must be text, not a list"},
        {"pool", "'zzz': 1", "unknown option 'zzz'; it takes these: candidates"},
        {"pool", "", "it needs 'candidates'"},
        {"pool", "'candidates': 3", "option candidates must be a list or an object, not 3"},
        {"pool", "'candidates': [{}, 'dnn']", "option candidates.1 must be a spec"},
        {"pool", "'candidates': [{'name': 4}]", "option candidates.0.name must be text"},
        {"pool", "'candidates': [{'name': 'a'}, {'name': 'a'}]", "two candidates are named 'a'"},
        {"pool", "'candidates': {'a': {'name': 'b'}}", "candidate 'a' is also named 'b'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(call_named(cases[i][0], view_of_depths(cases[i][1], "")), ADANET_ERR_USAGE,
                       cases[i][2]);
}

/* Copies the example plugin, or only its first `size` bytes. */
static const char *copy_plugin(const char *name, size_t size)
{
    struct buffer file = {0};
    assert_ok(file_read(PLUGIN_DIR "/minimal.so", &file, &test_error));
    file.size = MIN(file.size, size);
    const char *path = scratch_path("%s", name);
    assert_ok(file_write(path, &file, &test_error));
    buffer_free(&file);
    return path;
}

static void test_names_never_reach_the_working_directory(void **state)
{
    (void)state;
    copy_plugin("here.so", SIZE_MAX);
    copy_plugin("pool.so", SIZE_MAX);
    assert_int_equal(chdir(scratch_path(".")), 0);
    static const char *const paths[] = {"", ":", ".", "/nowhere:", "::./:/nowhere"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        setenv("ADANET_PLUGIN_PATH", paths[i], true);
        assert_refused(call_named("here", "{}"), ADANET_ERR_USAGE, "a path such as ./here.so");
    }
    assert_contains(test_error.message, "relative directories are ignored");
    assert_ok(call_named("./here.so", "{}"));
    assert_ok(call_named("here.so", "{}"));
    assert_int_equal(chdir("/"), 0);

    setenv("ADANET_PLUGIN_PATH", quoted("/nowhere::%s", scratch_path(".")), true);
    assert_ok(call_named("here", "{}"));
    assert_proposed(0, "dnn_1x32", 1);
    assert_refused(call_named("pool", "{}"), ADANET_ERR_USAGE, "generator pool: it needs");
    assert_refused(call_named("simple-dnn", "{}"), ADANET_ERR_USAGE, "did you mean 'simple_dnn'?");
    assert_refused(call_named("", "{}"), ADANET_ERR_USAGE, "needs a name");
    unsetenv("ADANET_PLUGIN_PATH");
}

static void test_unusable_files_are_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {scratch_path("absent.so"), "No such file or directory"},
        {scratch_path("."), "not a file"},
        {scratch_file("source.so", "int main(void);"), "cannot load it"},
        {copy_plugin("empty.so", 0), "cannot load it"},
        {copy_plugin("part.so", 1000), "the file is cut short"},
        {PLUGIN_DIR "/no_entry.so", "it does not export adanet_plugin"},
        {PLUGIN_DIR "/newer_abi.so", "built for plugin ABI 2, but this library knows only up to 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(call_named(cases[i][0], "{}"), ADANET_ERR_PLUGIN, cases[i][1]);
        assert_contains(test_error.message, quoted("plugin %s: ", cases[i][0]));
    }
}

static void generate_nothing(const adanet_host *host)
{
    (void)host;
}

static void test_unusable_entries_are_refused(void **state)
{
    (void)state;
    const struct {
        adanet_generator entry;
        const char *message;
    } cases[] = {
        {ADANET_GENERATOR("a", NULL), "incomplete"},
        {ADANET_GENERATOR(NULL, generate_nothing), "incomplete"},
        {{.abi = 1, .name = "a", .generate = generate_nothing}, "incomplete"},
        {ADANET_GENERATOR("a b", generate_nothing), "its name 'a b' must be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct generator *generator;
        assert_refused(generator_open(NULL, &cases[i].entry, &generator, &test_error),
                       ADANET_ERR_PLUGIN, cases[i].message);
        assert_null(generator);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_simple_dnn_follows_the_newest_member),
        cmocka_unit_test(test_linked_reads_the_layer_below),
        cmocka_unit_test(test_linked_stays_within_the_layer_limit),
        cmocka_unit_test(test_pool_takes_a_list_or_an_object),
        cmocka_unit_test(test_bad_options_are_refused),
        cmocka_unit_test(test_names_never_reach_the_working_directory),
        cmocka_unit_test(test_unusable_files_are_refused),
        cmocka_unit_test(test_unusable_entries_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, forget_outcome);
}
