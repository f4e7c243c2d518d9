/* What a run must be like after a fault. Runs are names in the scratch folder. */
#pragma once

#include <sys/types.h>

#include "tests/search/harness.h"

/* Config keys, for quoted(): four steps of training, and a search of one such network. */
#define TINY_STEPS "'batch_size': 8, 'steps': 4, 'summary_steps': 4, 'threads': 1"
#define TINY_SEARCH                                                                    \
    TINY_STEPS ", 'folds': 2, 'checkpoint_steps': 6, 'force_grow': true,"              \
               " 'strategies': ['grow'], 'generator': {'name': 'pool', 'candidates': " \
               "[{'hidden_units': [4]}]}"
const char *tiny_table(void);

/* A finished run's model, and every row of its database that holds no time. */
struct outcome {
    uint64_t model, rows;
};
struct outcome outcome_of(const char *run);

/* The database and the model open, where they exist. Gives the iterations recorded. */
int assert_whole(const char *run);

/* Runs the search again, which must end as `unbroken` did, with only its two files left. */
void assert_resumes(struct attempt attempt, const char *keys, struct outcome unbroken);

/* A hash of what a search left. Most faults leave the same as the one before, which needs no second
 * look. */
uint64_t hash_files(const char *run);

/* The number of files whose names match. */
size_t count_files(const char *run, const char *pattern);
void remove_run(const char *run);

/* As fork(), but a failed assertion aborts the child, which must end with _exit(). */
pid_t fork_test(void);

/* The child's exit status, or 128 plus the signal that ended it. */
int wait_for(pid_t child);
