/* One network in training. Everything that a search does rests on advancing a task by some steps;
 * how the steps are cut up, or saved and restored between cuts, changes no result. */
#pragma once

#include "adanet/base/storage/archive.h"
#include "adanet/base/system/halt.h"
#include "adanet/heads/metrics/metrics.h"
#include "subnetworks/batches.h"
#include "subnetworks/learners/learner.h"
#include "subnetworks/transform.h"
#include "subnetworks/trees/bins.h"

enum {
    MAX_SLICE_STEPS = 64,
    MAX_TRAINING_POINTS = 256,
    MAX_SCORINGS = 32,
    MAX_TRACKED_METRICS = 4,
    MAX_TAPS = 2,
};

/* All that it points to must outlive the task. */
struct task_setup {
    const struct plan *plan;
    const struct encoder *encoder;
    struct device *device;
    const struct spread *spread; /* if not NULL, it trains there instead */
    struct feed feed;
    const struct log_transform *transforms; /* may be NULL */
    const float *first_bias;                /* of the logits; may be NULL */
    struct row_list training;
    struct row_list scoring;  /* held-out rows; may be empty */
    struct row_list stopping; /* the only rows that may choose its step; may be empty */
    struct labels scoring_labels, stopping_labels;
    const struct metric *const *metrics; /* tracked at each scoring */
    int metric_count;
    uint64_t shuffle_key, own_key;
    int64_t step_count;    /* the length of the schedule */
    int64_t summary_steps; /* 0 chooses */

    const uint32_t *owners; /* of the training rows; NULL if each has its own */

    /* Only for derived columns. Either may be NULL. */
    const float *ensemble_logits; /* of this fold of the ensemble, for every row */
    struct halt *halt;            /* once it is cancelled, a task that has yet to start does not */

    /* Only for a forest. */
    const struct bin_table *bins;
    struct pool *pool;
    /* It keeps every tree until its scoring rows tire of them, and is then told how many to use. */
    bool awaits_step;
};

enum task_state { TASK_RUNNING, TASK_FINISHED, TASK_DIVERGED, TASK_FAILED };

struct training_point {
    int64_t step;
    double loss; /* the mean since the point before */
    double seconds;
};

struct scoring_point {
    int64_t step;
    double loss, metrics[MAX_TRACKED_METRICS];
    double criterion; /* by which steps are compared: the loss, perhaps after temperature scaling */
};

/* Holds no pointers, so that a checkpoint can copy it. */
struct task_progress {
    enum task_state state;
    int64_t step, best_step;
    int64_t extended_step;               /* see task_extend() */
    double best_loss, loss_sum, seconds; /* the first on the scoring rows, at best_step */
    double stopping_loss;                /* the lowest so far */
    int stale_scorings;                  /* since then */
    int training_point_count, scoring_point_count;
    struct training_point training_points[MAX_TRAINING_POINTS];
    struct scoring_point scoring_points[MAX_SCORINGS];
};

/* A zeroed task with a setup is ready. It takes memory for training only while it is under way. */
struct task {
    struct task_setup setup;
    struct task_progress progress;
    int64_t last_step;     /* if not 0, finishes here, before the schedule ends */
    adanet_error error;    /* why it failed */
    adanet_status failure; /* and how, if that was in this process */
    float *parameters;     /* the best so far; final once it has finished */
    struct task_training *training;
    struct network *network;
    struct workspace *workspace;
};

static inline bool task_is_sound(const struct task *task)
{
    return task->progress.state == TASK_RUNNING || task->progress.state == TASK_FINISHED;
}

/* The steps between summaries: `wanted`, or more if that would give too many. */
int64_t summary_interval(int64_t wanted, int64_t step_count);

/* Takes up to `steps` steps, at most MAX_SLICE_STEPS, and returns how many it took. The taps get
 * their layers' values for those steps' batches. A failure shows in the task's state. */
int task_advance(struct task *task, int steps, const struct tap *taps, int tap_count);

/* The same without taps, for up to MAX_GROUP folds of one plan on one device: those still running
 * take their steps in one job. Returns the steps of them all. */
int tasks_advance(struct task *tasks, int count, int steps);

/* Starts what one of those two would do, as far as the first step at which a task pauses, and does
 * not wait for the device. The next call on the tasks must be to that one, or to tasks_receive(),
 * which completes only the steps that were sent. */
void tasks_send(struct task *tasks, int count, int steps, const struct tap *taps, int tap_count);
int tasks_receive(struct task *tasks, int count);

/* Whether it would train on the batches, of this many rows, that task_follow() gives it. */
bool task_shares_batches(const struct task *task, size_t batch);

/* Advances a task beside others, who share the `steps` batches in `rows`, and fills the taps for
 * those rows, whether it trains on them, has batches of its own, or has finished. */
void task_follow(struct task *task, struct row_list rows, int steps, const struct tap *taps,
                 int tap_count);

/* Runs rows through the network as it stands. Here and above, logits are a member's: with the
 * transform undone and the offset added. */
adanet_status task_predict(struct task *task, struct row_list rows, struct tap tap,
                           adanet_error *err);

/* Takes a task back to before its first step. */
void task_restart(struct task *task);

/* Makes it finish at this step, starting over if it has passed it. */
void task_stop_at(struct task *task, int64_t step);

/* These two are for a forest that awaits its step, once it has finished. The first makes it go on
 * to `step` if it has not got there, and adds no scoring points. The second puts that many trees in
 * use, or all that it has; task_archive() does not keep that. */
void task_extend(struct task *task, int64_t step);
void task_use_step(struct task *task, int64_t step);

/* Ends a task that has taken a step where it stands, with the best weights that it has. */
void task_finish_now(struct task *task);

double task_flops(const struct task *task);

/* Roughly the memory that a task of this plan takes while it is under way, on a table of `rows`. */
double task_bytes(const struct plan *plan, size_t rows);

/* The first step after `step` at which a forest is scored. The steps lie closer together early on,
 * where a tree matters more. */
int64_t forest_scoring_step(int64_t step_count, int64_t step);

/* The scoring with the lowest loss; NULL before the first. */
const struct scoring_point *task_lowest_point(const struct task_progress *progress);

/* Saves the task to the archive, or restores a fresh one from it. */
adanet_status task_archive(struct task *task, struct archive *archive, adanet_error *err);

/* The same for a task on its way to another process, where it must go on exactly as it is. */
adanet_status task_transfer(struct task *task, struct archive *archive, adanet_error *err);

/* Releases its memory. Its setup and progress stay. */
void task_release(struct task *task);
