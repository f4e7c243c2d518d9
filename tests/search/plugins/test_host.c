/* The host table, used rightly and wrongly. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/search/plugins/harness.h"

static const char view[] =
    "{'iteration': 3, 'preset': 'fast', 'budget': {'flops': null}, 'a.b': {'7': 1},"
    " 'options': {'name': 'mine', 'width': 8, 'rate': 0.5, 'deep': true, 'kind': 'x'},"
    " 'ensemble': {'members': [{'name': 't0_a', 'spec': {'name': 'a', 'hidden_units': [4]}},"
    "                          {'name': 't1_b', 'selected': true}]}}";

static void read_view(const adanet_host *host)
{
    const adanet_json *root = host->view;
    assert_int_equal(host->size, sizeof *host);
    assert_ptr_equal(host->context, &outcome);
    assert_near(host->number(root, "iteration", 0), 3, 0);
    assert_near(host->number(root, "budget.flops", 7), 7, 0);
    assert_near(host->number(root, "no.such.0.thing", 7), 7, 0);
    assert_near(host->number(root, "ensemble.members.-1.selected", 0), 1, 0);
    assert_near(host->number(root, "a\\.b.7", 0), 1, 0);
    assert_near(host->number(host->get(root, "iteration"), "", 0), 3, 0);
    assert_string_equal(host->text(root, "ensemble.members.0.name", NULL), "t0_a");
    assert_string_equal(host->text(host->item(root, "ensemble.members", -1), "name", ""), "t1_b");
    assert_null(host->get(root, "ensemble.members.2"));
    assert_null(host->item(root, "ensemble.members", -3));
    assert_int_equal(host->count(root, "ensemble.members"), 2);
    assert_int_equal(host->count(root, "options"), 5);
    assert_string_equal(host->key(host->item(root, "options", 1)), "width");
    assert_null(host->key(host->item(root, "ensemble.members", 0)));

    host->allow_options(host, "width rate deep kind spare");
    assert_int_equal(host->integer_option(host, "width", 1, 8, 8), 8);
    assert_int_equal(host->integer_option(host, "spare", 5, 1, 9), 5);
    assert_near(host->number_option(host, "rate", 0, 0, 1), 0.5, 0);
    assert_int_equal(host->flag_option(host, "deep", 0), 1);
    assert_string_equal(host->text_option(host, "kind", NULL), "x");

    assert_null(host->get(NULL, "a"));
    assert_null(host->key(NULL));
    assert_null(host->measure(NULL));
    assert_int_equal(host->count(NULL, ""), 0);
    host->set_json(NULL, "a", "1");
    host->prune(NULL, "t0_a");
    host->withdraw(NULL);
    host->finish(host, "read %d", 1);
}

static void test_reading(void **state)
{
    (void)state;
    assert_ok(call_direct(read_view, view));
    assert_string_equal(outcome.json, "[]");
    assert_string_equal(outcome.proposals.finish_reason, "read 1");
}

static void write_specs(const adanet_host *host)
{
    const adanet_json *member = host->get(host->view, "ensemble.members.0");
    host->withdraw(host->propose(host, NULL, "b_1"));
    adanet_spec *copy = host->propose(host, host->get(member, "spec"), "b_%d", 1);
    host->set_number(copy, "hidden_units.0", 5);
    host->set_number(copy, "hidden_units.+", 6);
    host->set_number(copy, "hidden_units.2", 7);
    host->set_json(copy, "hidden_units.1", "null");
    assert_near(host->number(host->measure(copy), "parameters", 0), 2, 0);
    host->prune(copy, "t0_a");

    adanet_spec *fresh = host->propose(host, NULL, "c");
    host->set_json(fresh, "", "{\"dropout\": %g, \"epochs\": 1}", 0.25);
    host->set_text(fresh, "layers.+.inputs.+", "x_%d", 2);
    host->set_copy(fresh, "layers.-1.member", host->get(member, "name"));
    host->set_number(fresh, "weights.logits\\.bias", 0.1 + 0.2);
    host->set_copy(fresh, "epochs", NULL);
    host->set_copy(fresh, "never.made", NULL);
    assert_int_equal(host->count(member, "spec.hidden_units"), 1);
}

static void test_writing(void **state)
{
    (void)state;
    assert_ok(call_direct(write_specs, view));
    assert_string_equal(outcome.json,
                        "[{'spec':{'name':'b_1','hidden_units':[5,7]},'prune':['t0_a']},"
                        "{'spec':{'dropout':0.25,'name':'c',"
                        "'layers':[{'inputs':['x_2'],'member':'t0_a'}],"
                        "'weights':{'logits.bias':0.30000000000000004}},'prune':[]}]");
    assert_null(outcome.proposals.finish_reason);
}

static void record(const adanet_host *host)
{
    unsigned char pixels[] = {1, 2, 3, 4, 5, 6};
    host->log(host, "%d%% done", 50);
    host->record_scalar(host, "loss", 0.5);
    host->record_scalar(host, "loss", 0.25);
    host->record_text(host, "note", "n%d", 1);
    host->record_image(host, "map", pixels, 2, 1, 3);
    memset(pixels, 0, sizeof pixels);
    host->propose(host, NULL, "a");
    fesetround(FE_UPWARD);
}

static void test_summaries(void **state)
{
    (void)state;
    assert_ok(call_direct(record, view));
    assert_int_equal(fegetround(), FE_TONEAREST);
    assert_string_equal(outcome.message, "mine: 50% done");
    const struct summary_record *summaries = outcome.proposals.summaries;
    assert_int_equal(outcome.proposals.summary_count, 4);
    assert_int_equal(summaries[1].scope, SCOPE_GENERATOR);
    assert_int_equal(summaries[1].iteration, 3);
    assert_int_equal(summaries[1].step, 1);
    assert_near(summaries[1].value, 0.25, 0);
    assert_string_equal(summaries[2].text, "n1");
    assert_int_equal(summaries[3].width, 2);
    assert_memory_equal(summaries[3].pixels, "\1\2\3\4\5\6", 6);
}

static void draw_twice(const adanet_host *host)
{
    double first = host->random(host), second = host->random(host);
    assert_true(first >= 0 && first < 1 && first != second);
    host->set_number(host->propose(host, NULL, "a"), "dropout", second);
}

static double drawn(const char *seeded_view)
{
    assert_ok(call_direct(draw_twice, seeded_view));
    return json_number(proposed_spec(0), "dropout", NAN);
}

static void test_random_stream_follows_its_key(void **state)
{
    (void)state;
    double first = drawn("{'key': 1}");
    assert_near(drawn("{'key': 1}"), first, 0);
    assert_true(drawn("{'key': 2}") != first);
}

/* Each misuse, with the message that it must bring. */
#define MISUSES(X)                                                                               \
    X(host->number(host->view, "preset", 0), "read 'preset' as a number, but that is the text")  \
    X(host->text(host->item(host->view, "ensemble.members", 1), "selected", ""),                 \
      "read 'ensemble.members.1.selected' as text, but that is true")                            \
    X(host->count(host->view, "iteration"), "'iteration' as a list or an object, but that is 3") \
    X(host->get(host->view, "ensemble..name"), "the path 'ensemble..name' has an empty")         \
    X(host->get(host->view, NULL), "a path to read is NULL")                                     \
    X(host->flag_option(host, NULL, 0), "an option's name is NULL")                              \
    X(host->propose(host, NULL, "a"), "two candidates are named 'a'")                            \
    X(host->propose(host, NULL, "a/b"), "name 'a/b' must be 1 to 100 letters")                   \
    X(host->propose(host, NULL, "%0101d", 1), "must be 1 to 100")                                \
    X(host->propose(host, NULL, "%s", ""), "must be 1 to 100")                                   \
    X(host->propose(host, host->get(host->view, "preset"), "b"), "'preset' as a spec")           \
    X(host->set_number(spec, "dropout", NAN), "candidate 'a': 'dropout' was set to NaN")         \
    X(host->set_number(spec, NULL, 1), "candidate 'a': a path is NULL")                          \
    X(host->set_number(spec, "", 1), "a whole spec must be an object")                           \
    X(host->set_number(spec, "x.", 1), "the path 'x.' has an empty")                             \
    X(host->set_number(spec, "x.3", 1), "cannot set 'x.3': a list of 0 has no item '3'")         \
    X(host->set_number(spec, "+", 1), "what comes before '+' is not a list")                     \
    X(host->set_number(spec, "name.x.y", 1), "what comes before 'x' is not an object")           \
    X(host->set_text(spec, "name", "b"), "only propose() can name a spec")                       \
    X(host->set_text(spec, "x", "\xff"), "is not UTF-8")                                         \
    X(host->set_number(spec, "hparams.\xff", 1), "a path is not UTF-8")                          \
    X(host->set_json(spec, "x", "[1,"), "candidate 'a': 'x': set_json(), line 1")                \
    X(host->set_json(spec, "x", "%.40s%.40s", opening, closing), "may nest at most 32 deep")     \
    X(host->measure(spec), "candidate 'a': it has no layers")                                    \
    X(host->prune(spec, "t9_z"), "candidate 'a': cannot prune 't9_z'")                           \
    X(host->withdraw(spec), "it proposed nothing in iteration 3")                                \
    X((host->withdraw(spec), host->prune(spec, "t0_a")), "'a' was used after withdraw()")        \
    X(host->record_scalar(host, "", 1), "a summary's tag must be")                               \
    X(for (int i = 0; i <= 1000; i++) host->record_scalar(host, "s", 1), "at most 1000")         \
    X(host->record_text(host, "t", "%70000d", 1), "summary 't': its text may be at most")        \
    X(host->record_image(host, "i", (const unsigned char *)"ab", 1, 1, 2), "this is 1 x 1 x 2")  \
    X(host->record_image(host, "i", NULL, 1, 1, 1), "an image needs pixels")                     \
    X(((host->fail)(host, "first %d", 1), (host->fail)(host, "second")), ": first 1")

static size_t chosen_misuse;

static void misuse(const adanet_host *host)
{
    static const char opening[] = "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[";
    static const char closing[] = "]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]";
    adanet_spec *spec = host->propose(host, NULL, "a");
    size_t position = 0;
#define COMMIT(statement, message)     \
    if (position++ == chosen_misuse) { \
        statement;                     \
    }
    MISUSES(COMMIT)
}

static void test_misuse_is_reported(void **state)
{
    (void)state;
#define MESSAGE(statement, message) message,
    static const char *const messages[] = {MISUSES(MESSAGE)};
    for (chosen_misuse = 0; chosen_misuse < COUNT_OF(messages); chosen_misuse++) {
        assert_refused(call_direct(misuse, view), ADANET_ERR_PLUGIN, messages[chosen_misuse]);
        assert_contains(test_error.message, "generator mine: ");
    }
}

static void allocate_too_much(const adanet_host *host)
{
    assert_null(host->allocate(host, SIZE_MAX / 2, 4));
    assert_null(host->propose(host, NULL, "a"));
}

static size_t allocations_left;

static void *failing_malloc(size_t size)
{
    return allocations_left-- == 0 ? NULL : malloc(size);
}

static size_t failing_allocation;

static void write_with_failure(const adanet_host *host)
{
    const adanet_json *base = host->get(host->view, "ensemble.members.0.spec");
    allocations_left = failing_allocation;
    adanet_spec *spec = host->propose(host, base, "a");
    host->set_number(spec, "hidden_units.0", 1);
    host->set_text(spec, "layers.+.type", "dense");
    host->set_copy(spec, "hparams", base);
    host->measure(spec);
    host->prune(spec, "t0_a");
}

static void test_lack_of_memory_is_reported(void **state)
{
    (void)state;
    assert_refused(call_direct(allocate_too_much, view), ADANET_ERR_NOMEM, "out of memory");

    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = failing_malloc, .free_fn = free});
    adanet_status status = ADANET_ERR_NOMEM;
    for (failing_allocation = 0; status == ADANET_ERR_NOMEM; failing_allocation++) {
        allocations_left = SIZE_MAX;
        status = call_direct(write_with_failure, view);
    }
    cJSON_InitHooks(NULL);
    assert_ok(status);
    assert_true(allocations_left < failing_allocation); /* no failure was swallowed */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reading),
        cmocka_unit_test(test_writing),
        cmocka_unit_test(test_summaries),
        cmocka_unit_test(test_random_stream_follows_its_key),
        cmocka_unit_test(test_misuse_is_reported),
        cmocka_unit_test(test_lack_of_memory_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, forget_outcome);
}
