#include "adanet/data/checks/leaks.h"

#include "adanet/base/random.h"
#include "adanet/data/survey/sort.h"

enum {
    LEAST_ROWS = 40,
    LEAK_SAMPLE = 2000,
    LEAK_CELLS = 1 << 18, /* makes the sample smaller for a wide table */
    LEAKS_TOLD = 3,
};

struct leak_check {
    const struct dataset *dataset;
    int target;
    const uint32_t *sample; /* rows, in random order */
    uint64_t *keys;         /* an input's value, above its position in the sample */
    size_t count;
    double by_chance; /* the target's roughness in the sample's own order */
};

/* How much the targets of neighbours differ. */
static double roughness(const struct leak_check *check, const uint64_t *keys)
{
    const struct rows *rows = &check->dataset->rows;
    bool is_regression = !target_has_labels(&check->dataset->encoder->targets[check->target]);
    double sum = 0;
    double last = NAN;
    for (size_t i = 0; i < check->count; i++) {
        size_t row = check->sample[(uint16_t)keys[i]];
        double target = rows->targets[row * (size_t)rows->target_count + (size_t)check->target];
        if (isnan(target))
            continue;
        if (!isnan(last))
            sum += is_regression ? fabs(target - last) : target != last;
        last = target;
    }
    return sum;
}

/* Sorting the rows by such an input leaves neighbours with nearly the same target. */
static bool gives_away(const struct leak_check *check, const struct input_column *input)
{
    const struct rows *rows = &check->dataset->rows;
    const struct target *target = &check->dataset->encoder->targets[check->target];
    for (size_t i = 0; i < check->count; i++) {
        size_t row = check->sample[i];
        float value =
            input->number_count > 0
                ? rows->numbers[row * (size_t)rows->number_count + (size_t)input->first_number]
                : (float)rows->codes[row * (size_t)rows->category_count + (size_t)input->category];
        check->keys[i] = (sort_key_of(isnan(value) ? INFINITY : value) & ~UINT64_C(0xffffff)) | i;
    }
    double by_chance = check->by_chance;
    double sorted = roughness(check, sort_keys(check->keys, check->count, 3));
    if (!target_has_labels(target))
        return sorted < by_chance * (0.02 + 4.0 / (double)check->count);
    /* Even a copy of the target changes class once per class. */
    return by_chance >= 4 * target->label_count + 4 &&
           sorted - (target->label_count - 1) <= 0.04 * by_chance;
}

static void warn_of_leaks(struct leak_check *check, const adanet_observer *observer, int *told)
{
    const struct encoder *encoder = check->dataset->encoder;
    for (size_t i = 0; i < check->count; i++)
        check->keys[i] = i;
    check->by_chance = roughness(check, check->keys);
    for (int i = 0; i < encoder->input_count && *told < LEAKS_TOLD; i++) {
        if (encoder->inputs[i].column == check->dataset->time_column ||
            encoder->inputs[i].type == COLUMN_IMAGE || input_is_only_bag(&encoder->inputs[i]) ||
            !gives_away(check, &encoder->inputs[i]))
            continue;
        ++*told;
        observer_tell(observer, ADANET_WARNING,
                      "column '%s' all but gives away the target '%s'; if it is not known when "
                      "predictions are made, leave it out with `data.ignore`",
                      SHOWN(&encoder->inputs[i]), SHOWN(&encoder->targets[check->target]));
    }
}

void leaks_warn(const struct dataset *dataset, const adanet_observer *observer)
{
    if (!observer || dataset->training_count < LEAST_ROWS)
        return;
    const struct encoder *encoder = dataset->encoder;
    size_t rows = dataset->training_count;
    size_t count = MIN(MIN(rows, LEAK_SAMPLE), MAX(LEAK_CELLS / (size_t)encoder->input_count, 200));
    uint32_t sample[LEAK_SAMPLE];
    for (size_t i = 0; i < count; i++) {
        size_t first = i * rows / count;
        sample[i] =
            (uint32_t)first + random_below(0, i, (uint32_t)((i + 1) * rows / count - first));
    }
    random_shuffle(0, sample, count);
    uint64_t keys[2 * LEAK_SAMPLE];
    struct leak_check check = {dataset, 0, sample, keys, count, 0};
    size_t cells = count * (size_t)encoder->input_count;
    int targets = (int)MIN((size_t)encoder->target_count, 1 + LEAK_CELLS / cells);
    for (int told = 0; check.target < targets; check.target++)
        warn_of_leaks(&check, observer, &told);
}
