/* Prints the median microseconds of one training step of 40 networks of 3 x 256, as one job.
 *
 * Usage: step DEVICE */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/clock.h"
#include "adanet/base/json/parse.h"
#include "adanet/base/random.h"
#include "subnetworks/learners/binding.h"

enum { NETWORKS = 40, ROWS = 1 << 15, INPUTS = 64, CLASSES = 10, BATCH = 256 };
enum { STEPS = 16, ROUNDS = 15 };

static const char spec_text[] =
    "{\"name\": \"timed\", \"inputs\": [{\"type\": \"numeric\", \"squash\": false}], "
    "\"hidden_units\": [256, 256, 256], \"activation\": \"relu\", \"dropout\": 0.1, "
    "\"optimizer\": \"adam\", \"batch_size\": 256}";

static float numbers[ROWS * INPUTS], labels[ROWS], losses[NETWORKS][STEPS];
static uint32_t order[ROWS];
static struct region regions[SPACE_LINKS];

static adanet_status make_plan(struct plan **out, adanet_error *err)
{
    static struct input_column column;
    static struct number_feature features[INPUTS];
    static const struct encoder encoder = {
        .inputs = &column, .numbers = features, .input_count = 1, .number_count = INPUTS};
    static struct head head = {"class", TASK_MULTICLASS, .logit_count = CLASSES, .target_count = 1,
                               .weight = 1};
    static const struct objective objective = {
        .heads = &head, .head_count = 1, .logit_count = CLASSES, .target_count = 1};
    cJSON *json = NULL;
    struct spec *spec = NULL;
    struct recipe defaults = recipe_defaults();
    TRY(json_parse_options(spec_text, "spec", &json, err));
    TRY(spec_parse(json, &defaults, &spec, err));
    return plan_compile(spec, &encoder, &objective, NULL, out, err);
}

static adanet_status send_table(const struct plan_binding *binding, adanet_error *err)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = (float)(4 * random_uniform(1, i) - 2);
    for (uint32_t row = 0; row < ROWS; row++) {
        labels[row] = (float)random_below(2, row, CLASSES);
        order[row] = row;
    }
    random_shuffle(3, order, ROWS);
    struct rows rows = {.count = ROWS, .number_count = INPUTS, .numbers = numbers};
    return binding_share_feed(binding, &(struct feed){&rows, .targets = labels}, true, err);
}

static adanet_status send_networks(const struct plan_binding *binding, adanet_error *err)
{
    const struct plan *plan = binding->plan;
    struct device *device = binding->device;
    regions[SPACE_GRADIENTS].stride = plan->code.gradient_size;
    regions[SPACE_STATE].stride = plan->code.state_size;
    regions[SPACE_SCRATCH].stride = plan->code.train_width * BATCH;
    for (int space = SPACE_GRADIENTS; space <= SPACE_SCRATCH; space++)
        TRY(device->backend->allocate(device, NETWORKS * regions[space].stride,
                                      &regions[space].memory, err));
    regions[SPACE_PARAMETERS] = regions[SPACE_STATE];
    TRY(device->backend->share(device, plan->code.constants, plan->code.constant_size,
                               &regions[SPACE_CONSTANTS].memory, err));

    float *parameters = NEW(float, plan->parameter_span);
    adanet_status status = parameters ? ADANET_OK : fail_memory(err);
    for (size_t n = 0; status == ADANET_OK && n < NETWORKS; n++) {
        plan_initialize(plan, n, parameters);
        status = device->backend->upload(binding->queue, regions[SPACE_STATE].memory,
                                         n * plan->code.state_size, parameters,
                                         plan->parameter_span, err);
    }
    free(parameters);
    return status;
}

/* Sends the batches' rows and fetches the losses, as a search does. */
static adanet_status train(const struct plan_binding *binding, int round, adanet_error *err)
{
    struct training_step steps[STEPS];
    for (int s = 0; s < STEPS; s++)
        steps[s] = (struct training_step){
            .number = round * STEPS + s, .row_count = BATCH, .learning_rate = 1e-3f};
    struct lane lanes[NETWORKS];
    for (int n = 0; n < NETWORKS; n++)
        lanes[n] = (struct lane){steps, order + (round + n) * STEPS * BATCH % ROWS,
                                 .key = (uint64_t)n, .losses = losses[n]};
    const struct program programs[] = {binding->plan->code.gradient, binding->plan->code.update};
    struct job job = {programs, COUNT_OF(programs), regions, SPACE_LINKS, BATCH,
                      lanes,    NETWORKS,           STEPS};
    TRY(binding->device->backend->submit(binding->queue, &job, err));
    TRY(binding->device->backend->wait(binding->queue, err));
    for (int n = 0; n < NETWORKS; n++)
        if (!(losses[n][STEPS - 1] > 0 && losses[n][STEPS - 1] < 10))
            return fail(err, ADANET_ERR_SEARCH, "a loss is %g", losses[n][STEPS - 1]);
    return ADANET_OK;
}

static int by_value(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

/* What it makes lasts until the program ends. */
static adanet_status measure(const char *device, adanet_error *err)
{
    struct plan_binding binding = {.regions = regions};
    struct plan *plan = NULL;
    TRY(device_open(device, NULL, NULL, &binding.device, err));
    if (strstr(device_isa(binding.device), "stand-in"))
        return fail(err, ADANET_ERR_USAGE, "the tests' stand-in has no speed to measure");
    TRY(make_plan(&plan, err));
    binding.plan = plan;
    TRY(binding.device->backend->queue_new(binding.device, &binding.queue, err));
    TRY(send_table(&binding, err));
    TRY(send_networks(&binding, err));

    double times[ROUNDS];
    TRY(train(&binding, 0, err));
    for (int round = 0; round < ROUNDS; round++) {
        double start = clock_seconds();
        TRY(train(&binding, 1 + round, err));
        times[round] = (clock_seconds() - start) / STEPS;
    }
    qsort(times, ROUNDS, sizeof *times, by_value);
    printf("%.1f\n", 1e6 * times[ROUNDS / 2]);
    return ADANET_OK;
}

int main(int argc, char **argv)
{
    adanet_error err = {"name a device, such as cuda"};
    if (argc == 2 && measure(argv[1], &err) == ADANET_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "step: %s\n", err.message);
    return EXIT_FAILURE;
}
