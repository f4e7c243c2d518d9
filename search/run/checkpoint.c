#include "search/run/checkpoint.h"

#include <stdio.h>
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/base/storage/sealed_file.h"
#include "ensemble/mixture/trainer.h"
#include "results/guard.h"
#include "search/run/records/facts.h"

struct header {
    char mark[sizeof CHECKPOINT_MARK - 1];
    uint64_t place;  /* the build, the search, the iteration and the allowance */
    uint64_t trials; /* their specs and lengths */
    struct allowance allowance;
};

/* The allowance is read ahead of the rest, so it cannot wait for the checksum. */
static uint64_t place_of(const struct run *run, int iteration, struct allowance allowance)
{
    uint64_t build = random_key(sizeof(struct task_progress), ADANET_VERSION);
    uint64_t place = random_bits(build ^ run->identity, (uint64_t)iteration);
    return hash_bytes(place, &allowance, sizeof allowance);
}

static adanet_status hash_trials(const struct iteration *iteration, uint64_t *hash,
                                 adanet_error *err)
{
    *hash = (uint64_t)iteration->candidate_count;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        OWNED(cJSON_Delete) cJSON *spec = spec_to_json(member_spec(trial->member));
        TRY(hash_json(spec, hash, err));
        for (int fold = 0; fold < trial->task_count; fold++)
            *hash = random_bits(*hash, (uint64_t)trial->tasks[fold].setup.step_count);
    }
    for (int i = 0; i < iteration->candidate_count; i++) {
        const struct candidate *candidate = &iteration->candidates[i];
        if (candidate->trainer) /* the others are not saved, and judging may change them */
            *hash = random_bits(*hash, candidate->ensemble.mixture->value_count);
    }
    return ADANET_OK;
}

static void archive_candidate(struct candidate *candidate, struct archive *archive)
{
    size_t count;
    double *state = mixture_trainer_state(candidate->trainer, &count);
    ARCHIVE(archive, state, count);
    ARCHIVE(archive, candidate->ensemble.mixture->values, candidate->ensemble.mixture->value_count);
    ARCHIVE(archive, &candidate->curve_points, 1);
    ARCHIVE(archive, candidate->curve,
            MAX_TRAINING_POINTS * (CURVE_NORMS + (size_t)candidate->curve_terms));
}

/* A task that failed is restored to its start, for another try. In lockstep it cannot have one: the
 * mixtures would read its logits against the labels of other batches. */
static void fail_if_left_behind(const struct iteration *iteration, struct task *task)
{
    struct task_progress *progress = &task->progress;
    if (iteration->lockstep_step > 0 && progress->state == TASK_RUNNING && progress->step == 0) {
        progress->state = TASK_FAILED;
        error_write(&task->error, "it had failed before the search was resumed");
    }
}

/* Verdicts are left out: they follow from the tasks, and are reached again. */
static adanet_status archive_iteration(struct iteration *iteration, struct archive *archive,
                                       adanet_error *err)
{
    ARCHIVE(archive, &iteration->lockstep_step, 1);
    for (int i = 0; i < iteration->trial_count; i++) {
        struct task *tasks = iteration->trials[i].tasks;
        for (int fold = 0; fold < iteration->trials[i].task_count; fold++) {
            TRY(task_archive(&tasks[fold], archive, err));
            if (archive->restoring)
                fail_if_left_behind(iteration, &tasks[fold]);
        }
    }
    for (int i = 0; i < iteration->candidate_count; i++) {
        if (iteration->candidates[i].trainer)
            archive_candidate(&iteration->candidates[i], archive);
    }
    return ADANET_OK;
}

adanet_status checkpoint_save(struct iteration *iteration, const struct run *run, adanet_error *err)
{
    struct header header = {
        .place = place_of(run, iteration->number, iteration->allowance),
        .allowance = iteration->allowance,
    };
    memcpy(header.mark, CHECKPOINT_MARK, sizeof header.mark);
    TRY(hash_trials(iteration, &header.trials, err));

    struct sealed_writer writer;
    TRY(store_check_held(run->store, err));
    TRY(sealed_writer_open(&writer, run->checkpoint_path, err));
    ARCHIVE(&writer.archive, &header, 1);
    adanet_status status = archive_iteration(iteration, &writer.archive, err);
    if (status == ADANET_OK)
        status = store_check_held(run->store, err);
    return sealed_writer_close(&writer, status);
}

static bool read_header(const struct run *run, const char *path, int iteration,
                        struct header *header)
{
    return file_read_start(path, header, sizeof *header) == sizeof *header &&
           header->place == place_of(run, iteration, header->allowance);
}

bool checkpoint_begins_search(const struct run *run, const char *path)
{
    struct header header;
    return read_header(run, path, 0, &header);
}

bool checkpoint_allowance(const struct run *run, int iteration, struct allowance *out)
{
    struct header header;
    if (!read_header(run, run->checkpoint_path, iteration, &header) ||
        !(header.allowance.flops > 0))
        return false;
    *out = header.allowance;
    return true;
}

static void tell_resumption(const struct iteration *iteration)
{
    long long steps = 0;
    int under_way = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct task *tasks = iteration->trials[i].tasks;
        for (int fold = 0; fold < iteration->trials[i].task_count; fold++) {
            steps += tasks[fold].progress.step;
            under_way += tasks[fold].training != NULL;
        }
    }
    char unfinished[64] = "";
    if (under_way > 0)
        (void)snprintf(unfinished, sizeof unfinished, ", with %d fold%s in mid-training", under_way,
                       under_way == 1 ? "" : "s");
    observer_tell(iteration->problem->observer, ADANET_NOTE,
                  "iteration %d goes on from its checkpoint: %lld steps are done%s",
                  iteration->number, steps, unfinished);
}

adanet_status checkpoint_restore(struct iteration *iteration, const struct run *run,
                                 adanet_error *err)
{
    struct header header;
    uint64_t trials;
    if (!path_exists(run->checkpoint_path))
        return ADANET_OK;
    TRY(hash_trials(iteration, &trials, err));

    struct sealed_reader reader;
    TRY(sealed_reader_open(&reader, run->checkpoint_path, err));
    bool usable = reader.is_intact &&
                  read_header(run, run->checkpoint_path, iteration->number, &header) &&
                  header.trials == trials;
    adanet_status status = ADANET_OK;
    if (usable) {
        ARCHIVE(&reader.archive, &header, 1);
        status = archive_iteration(iteration, &reader.archive, err);
    }
    if (!sealed_reader_close(&reader) && usable && status == ADANET_OK)
        status = fail(err, ADANET_ERR_DATA, "%s is from another build; remove it and run again",
                      run->checkpoint_path);

    if (status == ADANET_OK && usable)
        tell_resumption(iteration);
    else if (status == ADANET_OK)
        observer_tell(iteration->problem->observer, ADANET_WARNING,
                      "iteration %d starts again: its checkpoint is damaged, or of other proposals "
                      "or another release",
                      iteration->number);
    return status;
}

void checkpoint_remove(const struct run *run)
{
    if (store_check_held(run->store, NULL) == ADANET_OK)
        guard_remove(run->checkpoint_path, FILE_CHECKPOINT);
}

void checkpoint_remove_spent(const struct run *run, int recorded_count)
{
    struct header header;
    if (read_header(run, run->checkpoint_path, recorded_count - 1, &header))
        checkpoint_remove(run);
}
