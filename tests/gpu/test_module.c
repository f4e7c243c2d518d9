/* What only the stand-in can show: the calls that the module makes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/compute/gpu_module.h"
#include "adanet/compute/resident.h"
#include "tests/gpu/fresh.h"

static struct group group;

/* ---- Calls ---- */

static long count_products(struct program program)
{
    long count = 0;
    for (size_t i = 0; i < program.count; i++)
        count += program.ops[i].kind == OP_PRODUCT;
    return count;
}

static void test_steps_are_graphs_of_batched_products(void **state)
{
    (void)state;
    struct fixture *fixture = group_fixture();
    for (int tf32 = 0; tf32 <= 1; tf32++) {
        struct device *device = fixture_device(tf32 ? "cuda:2+TF32" : "cuda:2");
        assert_ok(group_open(&group, fixture, device));
        assert_ok(group_submit(&group, 0, STEPS));
        assert_ok(group_finish(&group));

        stand_in = (struct stand_in){.alive = stand_in.alive};
        assert_ok(group_submit(&group, 0, STEPS));
        assert_int_equal(stand_in.graph_launches, STEPS);
        assert_int_equal(stand_in.copies, 2);
        assert_int_equal(stand_in.launches + stand_in.synchronizations + stand_in.allocations, 0);
        assert_ok(group_finish(&group));
        assert_int_equal(stand_in.products, STEPS * count_products(fixture->plan->code.gradient));
        assert_int_equal(stand_in.tf32_products, tf32 * stand_in.products);
        group_close(&group);
        device_close(device);
    }
    fixture_free(fixture);
}

static void test_queues_do_not_wait_for_each_other(void **state)
{
    (void)state;
    static struct group other;
    struct fixture *fixture = group_fixture();
    struct device *device = fixture_device("cuda");
    assert_ok(group_open(&group, fixture, device));
    assert_ok(group_open(&other, fixture, device));
    assert_ok(group_submit(&group, 0, STEPS));
    assert_ok(group_submit(&other, 0, 1));
    assert_ok(group_finish(&other));
    assert_int_equal(stand_in.products, count_products(fixture->plan->code.gradient));

    /* Nobody waited for these results, and their place may be gone. */
    group_close(&group);
    assert_near(group.outcomes[0].losses[0], 0, 0);
    group_close(&other);
    device_close(device);
    fixture_free(fixture);
}

static void test_the_table_goes_up_once(void **state)
{
    (void)state;
    struct fixture *fixture = fixture_new("r1", "'hidden_units': [3]");
    struct device *device = fixture_device("cuda");
    struct resident_rows resident;
    assert_ok(resident_rows_hold(&resident, device, &fixture->rows, &test_error));
    long table_bytes = stand_in.bytes_uploaded;
    size_t row_words = NUMBERS + CATEGORIES + BAGS * BAG_WORDS + fixture->rows.pixel_words;
    assert_int_equal(table_bytes, TABLE_ROWS * row_words * sizeof(float) +
                                      fixture->rows.term_count * sizeof(struct term));
    for (int i = 0; i < 2; i++) {
        struct learner *learner = NULL;
        assert_ok(learner_new(fixture->plan, device, &fixture->feed, fixture->parameters, 0,
                              &learner, &test_error));
        learner_free(learner);
    }
    assert_true(stand_in.bytes_uploaded < 2 * table_bytes);
    resident_rows_release(&resident);
    device_close(device);
    fixture_free(fixture);
}

static void test_a_spoiled_capture_changes_no_bit(void **state)
{
    (void)state;
    static struct group other;
    struct fixture *fixture = group_fixture();
    struct device *device = fixture_device("cuda");
    for (int spoiled = 0; spoiled <= 2; spoiled++) {
        struct group *each = spoiled ? &other : &group;
        stand_in.spoiled_captures = spoiled;
        stand_in.graph_launches = 0;
        assert_ok(group_open(each, fixture, device));
        assert_ok(group_submit(each, 0, STEPS));
        assert_ok(group_finish(each));
        group_close(each);
        assert_int_equal(stand_in.graph_launches, STEPS - (1 << spoiled));
        assert_memory_equal(each->states, group.states,
                            LANES * fixture->plan->code.state_size * sizeof(float));
    }
    device_close(device);
    fixture_free(fixture);
}

static void test_a_step_takes_few_launches(void **state)
{
    (void)state;
    enum { MOST_LAUNCHES = 32 };
    assert_ok(try_search((struct attempt){"default", .data = toy_file(TOY_REGRESSION, 120, 1)},
                         "'folds': 2, 'max_iterations': 1, 'max_iteration_steps': 2, 'threads': 1, "
                         "'device': 'cuda'"));
    assert_in_range(stand_in.longest_graph, 10, MOST_LAUNCHES);

    /* The deepest default network, with all that any of the others has. */
    struct fixture *fixture = fixture_new(
        "c4 weights offset teacher",
        "'inputs': [{'type': 'numeric'}, {'type': 'indicator'}, {'type': 'embedding'}, "
        "{'type': 'piecewise'}, {'type': 'periodic'}, {'type': 'bag'}], 'input_gain': true, "
        "'layers': [{'type': 'dropout', 'dropout': 0.1}, {'type': 'dense', 'units': 9}, "
        "{'type': 'dense', 'units': 9}, {'type': 'dense', 'units': 9, 'name': 'hidden'}], "
        "'weight_averaging': 0.1, 'batch_size': 12, 'optimizer': {'clip_norm': 1}");
    struct device *device = fixture_device("cuda");
    stand_in.longest_graph = 0;
    assert_ok(group_open(&group, fixture, device));
    assert_ok(group_submit(&group, 0, 2));
    group_close(&group);
    assert_in_range(stand_in.longest_graph, 10, MOST_LAUNCHES);
    device_close(device);
    fixture_free(fixture);
}

/* Gives the stand-in's counts for scoring that many blocks of rows. */
static struct stand_in evaluate_blocks(const adanet_model *model, int blocks)
{
    const char *file = toy_file(TOY_BINARY, blocks * 8192, 2);
    adanet_table *table = NULL;
    char *text = NULL;
    assert_ok(adanet_table_from_files(&file, 1, &table, &test_error));
    stand_in = (struct stand_in){0};
    assert_ok(adanet_model_evaluate(model, table, quoted("{'device': 'cuda', 'threads': 1}"), NULL,
                                    &text, &test_error));
    adanet_free(text);
    adanet_table_free(table);
    return stand_in;
}

static void test_predicting_allocates_nothing_per_block(void **state)
{
    (void)state;
    enum { NETWORKS = 2, PRODUCTS = 2 * NETWORKS };
    assert_ok(try_search((struct attempt){.run = "served"},
                         "'generator': {'name': 'pool', 'candidates': [{'hidden_units': [4]}]}, "
                         "'folds': 2, 'max_iterations': 1, 'optimizer': {'learning_rate': 0.05}"));
    adanet_model *model = NULL;
    assert_ok(adanet_model_load(model_file("served"), &model, &test_error));
    struct stand_in two = evaluate_blocks(model, 2), three = evaluate_blocks(model, 3);
    assert_int_equal(three.allocations, two.allocations);
    assert_int_equal(three.products, 3 * PRODUCTS);
    /* The numbers and the codes go up once, and each network's job goes up and comes down. */
    assert_int_equal(three.copies - two.copies, 2 + 2 * NETWORKS);
    adanet_model_free(model);
}

/* ---- Placements ---- */

static void search_with(const char *settings)
{
    assert_ok(try_with(settings));
}

static void test_a_search_batches_its_folds(void **state)
{
    (void)state;
    enum { FOLDS = 3, PRODUCTS = 5 * (2 + 5), LAYERS = 5 * (1 + 2) }; /* in five steps of both */
    search_with("'device': 'cuda', 'batch_folds': false");
    assert_int_equal(stand_in.gradient_products, FOLDS * LAYERS);
    assert_int_equal(stand_in.batched_products, 0);
    search_with("'device': 'cuda', 'early_stopping': false");
    assert_int_equal(stand_in.batched_products, PRODUCTS);
    assert_int_equal(stand_in.gradient_products, LAYERS);
    assert_int_equal(stand_in.handles, 2); /* one for each group, which scoring takes over */
    /* The guide, which tells the other folds where to stop, is a group of its own. */
    search_with("'device': 'cuda'");
    assert_int_equal(stand_in.batched_products, PRODUCTS);
    assert_int_equal(stand_in.gradient_products, 2 * LAYERS);
}

/* Each epoch ends with a scoring of every fold. */
static long count_graphs(int epochs)
{
    stand_in = (struct stand_in){0};
    assert_ok(try_search((struct attempt){"scored", .data = toy_file(TOY_BINARY, 90, 1)},
                         "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}]}, "
                         "'folds': 10, 'epochs': %d, 'batch_size': 16, 'early_stopping': false, "
                         "'max_iterations': 1, 'device': 'cuda', 'threads': 1",
                         epochs));
    return stand_in.graph_objects;
}

static void test_scoring_pushes_no_graph_out(void **state)
{
    (void)state;
    long few = count_graphs(8);
    assert_true(few > 0);
    assert_int_equal(count_graphs(16), few);
}

static void test_folds_do_not_wait_for_a_scout(void **state)
{
    (void)state;
    assert_ok(
        try_search((struct attempt){"scouted", .data = toy_file(TOY_BINARY, 1500, 1)},
                   "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}, "
                   "{'name': 'b'}]}, 'folds': 3, 'steps': 5, 'max_iterations': 1, "
                   "'batch_size': 16, 'early_stopping': false, 'device': 'cuda', 'threads': 1"));
    assert_int_equal(stand_in.gradient_products, 2 * 5);
}

enum { TRIALS = 3 };

/* Gives the model's hash. Each fold takes 24 steps, unless a guide stops it. */
static uint64_t search_three(const char *settings)
{
    stand_in = (struct stand_in){0};
    assert_ok(try_search((struct attempt){"three", .data = toy_file(TOY_BINARY, 200, 1)},
                         "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}, "
                         "{'name': 'b'}, {'name': 'c'}]}, 'steps': 24, 'batch_size': 8, "
                         "'optimizer': {'learning_rate': 0.2}, 'max_iterations': 1, %s",
                         settings));
    return model_hash("three");
}

static void test_one_thread_keeps_every_network_in_flight(void **state)
{
    (void)state;
#define UNGUIDED "'device': 'cuda', 'folds': 3, 'early_stopping': false, "
    uint64_t hash = search_three(UNGUIDED "'threads': 1");
    assert_int_equal(stand_in.most_busy, TRIALS);
    assert_int_equal(search_three(UNGUIDED "'threads': 2"), hash);
    search_three(UNGUIDED "'threads': 1, 'batch_folds': false");
    assert_int_equal(stand_in.most_busy, TRIALS * 3);
    search_three("'device': 'cuda', 'preset': 'classic', 'threads': 1");
    assert_int_equal(stand_in.most_busy, TRIALS);

    /* Where memory is short, they go one by one. */
    setenv("STAND_IN_MEGABYTES", "100", 1);
    assert_int_equal(search_three(UNGUIDED "'threads': 2"), hash);
    search_three(UNGUIDED "'threads': 1"); /* two threads may predict at once */
    assert_int_equal(stand_in.most_busy, 1);
}

static void test_folds_trail_their_guide_and_waste_no_step(void **state)
{
    (void)state;
#define GUIDED "'device': 'cuda', 'folds': 3, "
    uint64_t hash = search_three(GUIDED "'threads': 1");
    long products = stand_in.gradient_products;
    assert_in_range(stand_in.most_busy, TRIALS + 1, 2 * TRIALS);     /* more than the guides */
    assert_in_range(products, TRIALS * 24 + 1, 2 * TRIALS * 24 - 1); /* some stopped early */
    assert_int_equal(search_three(GUIDED "'threads': 3, 'checkpoint_steps': 20"), hash);

    /* Where memory is short, they wait for it. */
    setenv("STAND_IN_MEGABYTES", "100", 1);
    assert_int_equal(search_three(GUIDED "'threads': 1"), hash);
    assert_int_equal(stand_in.most_busy, 1);
    assert_int_equal(stand_in.gradient_products, products);
}

static void test_each_placement_uses_its_devices(void **state)
{
    (void)state;
    search_with("'device': 'cuda:0,2', 'preset': 'classic'");
    assert_int_equal(stand_in.multiplying_devices, 1 | 4);
    assert_int_equal(stand_in.sums, 0);
    search_with("'device': 'cuda:0,1,2', 'placement': 'replicate'");
    assert_int_equal(stand_in.multiplying_devices, 1 | 2 | 4);
    assert_int_equal(stand_in.sums, 2 * 3 * 5);
    search_with("'device': 'cuda:2,1,0', 'placement': 'layers', 'split_layers': 'logits'");
    assert_int_equal(stand_in.multiplying_devices, 4 | 2);
    assert_true(stand_in.peer_copies > 0 && stand_in.direct_copies == stand_in.peer_copies);
}

static void test_only_replicas_need_nccl(void **state)
{
    (void)state;
    setenv("STAND_IN_NCCL", "0", 1);
    search_with("'device': 'cuda:0,1'");
    assert_refused(try_with("'device': 'cuda:0,1', 'placement': 'replicate'"), ADANET_ERR_USAGE,
                   "needs NCCL");
}

static void test_newer_chips_get_a_larger_workspace(void **state)
{
    (void)state;
    search_with("'device': 'cuda'");
    assert_int_equal(stand_in.workspace_bytes, 4 << 20);
    setenv("STAND_IN_CAPABILITY", "90", 1);
    search_with("'device': 'cuda'");
    assert_int_equal(stand_in.workspace_bytes, 32 << 20);
}

static void test_the_pool_gives_way_to_what_is_needed(void **state)
{
    (void)state;
    setenv("STAND_IN_MEGABYTES", "20", 1);
    struct device *device = fixture_device("cuda");
    for (size_t bytes = 1000000; bytes <= 20000000; bytes *= 20) {
        struct memory *memory = NULL;
        assert_ok(device->backend->allocate(device, bytes / sizeof(float), &memory, &test_error));
        device->backend->release(device, memory);
    }
    assert_int_equal(stand_in.alive,
                     1); /* the device's stream, as the last was too large to keep */
    device_close(device);
}

static void test_layers_fit_on_two_devices_that_would_not_on_one(void **state)
{
    (void)state;
    setenv("STAND_IN_MEGABYTES", "36", 1);
    struct fixture *fixture =
        fixture_new("c4", "'layers': [{'type': 'dense', 'units': 9, 'name': 'hidden'}, "
                          "{'type': 'dense', 'units': 100}, {'type': 'dense', 'units': 6000}, "
                          "{'type': 'dense', 'units': 100}], 'batch_size': 12");
    struct short_training training;
    assert_refused(train_briefly(&training, fixture, "cuda", (struct spread){0}), ADANET_ERR_NOMEM,
                   "cuda:0 is out of memory");
    assert_ok(
        train_briefly(&training, fixture, "cuda:0,1", (struct spread){.kind = SPREAD_LAYERS}));
    fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(test_steps_are_graphs_of_batched_products),
        FRESH(test_queues_do_not_wait_for_each_other),
        FRESH(test_the_table_goes_up_once),
        FRESH(test_a_spoiled_capture_changes_no_bit),
        FRESH(test_a_step_takes_few_launches),
        FRESH(test_predicting_allocates_nothing_per_block),
        FRESH(test_a_search_batches_its_folds),
        FRESH(test_scoring_pushes_no_graph_out),
        FRESH(test_folds_do_not_wait_for_a_scout),
        FRESH(test_one_thread_keeps_every_network_in_flight),
        FRESH(test_folds_trail_their_guide_and_waste_no_step),
        FRESH(test_only_replicas_need_nccl),
        FRESH(test_newer_chips_get_a_larger_workspace),
        FRESH(test_the_pool_gives_way_to_what_is_needed),
        FRESH(test_each_placement_uses_its_devices),
        FRESH(test_layers_fit_on_two_devices_that_would_not_on_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
