#include "search/scoring/sample.h"

#include "adanet/base/random.h"
#include "subnetworks/gather.h"

/* A sample's logits are kept for every member, and read many times for every candidate. */
enum { MOST_LOGITS = 1 << 23, FEWEST_ROWS = 1000, THINNING_KEY = 1 };

static void add_part(struct sample *sample, int fold, struct row_list rows)
{
    if (rows.count > 0)
        sample->parts[sample->part_count++] = (struct fold_rows){fold, rows};
}

static struct row_list row_range(size_t first, size_t end, struct arena *arena)
{
    struct row_list rows = {ARENA_NEW(arena, uint32_t, end - first), end - first};
    for (size_t i = 0; rows.items && i < rows.count; i++)
        rows.items[i] = (uint32_t)(first + i);
    return rows;
}

/* Cuts one period at its mean time or, if it is a single time, anywhere. */
static void cut_period(const double *times, struct row_list rows, struct samples *samples)
{
    struct row_list earlier = {ARENA_NEW(&samples->arena, uint32_t, rows.count), 0};
    struct row_list latest = {ARENA_NEW(&samples->arena, uint32_t, rows.count), 0};
    double first = times[rows.items[0]], middle = first;
    for (size_t i = 0; i < rows.count; i++)
        middle += (times[rows.items[i]] - first) / (double)rows.count;
    for (size_t i = 0; i < rows.count && !samples->arena.failed; i++) {
        double time = times[rows.items[i]];
        struct row_list *half = time > middle || (time == middle && i % 2) ? &latest : &earlier;
        half->items[half->count++] = rows.items[i];
    }
    add_part(&samples->earlier, 0, earlier);
    add_part(&samples->latest, 0, latest);
}

/* A model is the mean of folds that are ever more up to date, so each period is predicted alike. */
static void divide_periods(const double *times, struct samples *samples)
{
    struct sample *held_out = &samples->held_out;
    int last = held_out->part_count - 1;
    held_out->averages_folds = true;
    samples->earlier = samples->latest =
        (struct sample){.description = held_out->description, .averages_folds = true};
    if (last == 0) {
        cut_period(times, held_out->parts->rows, samples);
        return;
    }
    for (int i = 0; i <= last; i++)
        add_part(i < last ? &samples->earlier : &samples->latest, i, held_out->parts[i].rows);
}

static size_t most_rows(int logit_count)
{
    return (size_t)MAX(MOST_LOGITS / logit_count, FEWEST_ROWS);
}

size_t sample_rows_to_watch(int logit_count, size_t wanted)
{
    return MIN(wanted, most_rows(logit_count) / 4);
}

/* Keeps a random share of each part, if the sample would have too many logits. */
static void thin(struct sample *sample, int logit_count, struct arena *arena)
{
    size_t count = sample_part_start(sample, sample->part_count);
    size_t most = most_rows(logit_count);
    if (count <= most)
        return;
    sample->description = arena_printf(arena, "sampled %s", sample->description);
    for (int i = 0; i < sample->part_count; i++) {
        struct row_list all = sample->parts[i].rows;
        size_t taken = MAX(all.count * most / count, 1);
        uint32_t *rows = ARENA_NEW(arena, uint32_t, taken);
        if (arena->failed)
            return;
        random_subset(random_bits(THINNING_KEY, (uint64_t)i), all.count, taken, rows);
        for (size_t r = 0; r < taken; r++)
            rows[r] = all.items[rows[r]];
        sample->parts[i].rows = (struct row_list){rows, taken};
    }
}

static void gather_frames(const struct rows *rows, struct row_list list, struct row_frame *out)
{
    for (size_t i = 0; i < list.count; i++)
        out[i] = rows->frames[list.items[i]];
}

static void collect_labels(struct sample *sample, const struct rows *rows, struct arena *arena)
{
    size_t count = sample_part_start(sample, sample->part_count);
    size_t width = (size_t)rows->target_count, size = count * width;
    float *targets = ARENA_NEW(arena, float, size);
    float *weights = ARENA_NEW(arena, float, count);
    struct row_frame *frames = rows->frames ? ARENA_NEW(arena, struct row_frame, count) : NULL;
    sample->labels = (struct labels){count, targets, rows->weights ? weights : NULL, frames};
    for (int i = 0; i < sample->part_count && !arena->failed; i++) {
        size_t start = sample_part_start(sample, i);
        gather_labels(rows, sample->parts[i].rows, targets + start * width, weights + start);
        if (frames)
            gather_frames(rows, sample->parts[i].rows, frames + start);
    }
}

adanet_status samples_make(const struct dataset *dataset, const struct folds *folds,
                           int logit_count, bool with_training, struct samples *out,
                           adanet_error *err)
{
    *out = (struct samples){.valid.description = "validation rows",
                            .training.description = "training rows"};
    struct arena *arena = &out->arena;
    for (int i = 0; i < folds->count; i++)
        add_part(&out->held_out, i, folds->items[i].held_out);
    out->held_out.description = dataset->times                  ? "later rows"
                                : dataset->is_frequency_table   ? "tabulated rows"
                                : out->held_out.part_count == 1 ? "held-out rows"
                                                                : "out-of-fold rows";
    if (dataset->times && out->held_out.part_count > 0)
        divide_periods(dataset->times, out);
    add_part(&out->valid, ALL_FOLDS,
             row_range(dataset->training_count, dataset->rows.count, arena));

    if (with_training || out->held_out.part_count + out->valid.part_count == 0)
        add_part(&out->training, ALL_FOLDS,
                 folds->count == 1 ? folds->items[0].training
                                   : row_range(0, dataset->training_count, arena));

    struct sample *all[] = {&out->held_out, &out->valid, &out->training, &out->earlier,
                            &out->latest};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        thin(all[i], logit_count, arena);
        collect_labels(all[i], &dataset->rows, arena);
    }
    return arena->failed ? fail_memory(err) : ADANET_OK;
}

size_t sample_part_start(const struct sample *sample, int part)
{
    size_t start = 0;
    for (int i = 0; i < part; i++)
        start += sample->parts[i].rows.count;
    return start;
}

struct sample sample_prefix(const struct sample *sample, int part_count)
{
    struct sample prefix = *sample;
    prefix.part_count = MIN(sample->part_count, part_count);
    prefix.labels.count = sample_part_start(sample, prefix.part_count);
    return prefix;
}

struct labels sample_gather_labels(const struct rows *rows, struct row_list list,
                                   struct arena *arena)
{
    size_t size = list.count * (size_t)rows->target_count;
    float *targets = ARENA_NEW(arena, float, size), *weights = ARENA_NEW(arena, float, list.count);
    struct row_frame *frames = rows->frames ? ARENA_NEW(arena, struct row_frame, list.count) : NULL;
    if (arena->failed)
        return (struct labels){0};
    struct labels labels = gather_labels(rows, list, targets, weights);
    if (frames)
        gather_frames(rows, list, frames);
    labels.frames = frames;
    return labels;
}
