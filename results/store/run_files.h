/* The files in a run's directory: their names, and the lock that gives one search the use of them.
 */
#pragma once

#include <stdint.h>

#include "adanet/base/files.h"

#define STORE_FILE_NAME "results.db"
#define LOCK_FILE_NAME "search.lock"
#define CHECKPOINT_FILE_NAME "checkpoint.bin"
/* That of a search which is to replace the run, and has not yet. */
#define NEW_CHECKPOINT_FILE_NAME "checkpoint.new"

/* What the two files start with. */
#define LOCK_MARK "adanet search lock; commits: "
#define CHECKPOINT_MARK "adanet progress\n"

/* Held by the one search that may write the run. The kernel releases it when its holder dies.
 *
 * The file also counts the database's commits. SQLite takes a damaged or missing log for a shorter
 * one, so only a count that is kept elsewhere can show that commits were lost. */
struct run_lock {
    int descriptor; /* -1 unless held */
    char path[PATH_MAX];
};

adanet_status run_lock_take(struct run_lock *lock, const char *run, adanet_error *err);

/* False once the file or its directory has been removed or replaced. */
bool run_lock_holds(const struct run_lock *lock);

/* Notes commits that have been made. A count that is lost only checks less, so it cannot fail. */
void run_lock_count(struct run_lock *lock, int64_t commits);

/* Removes the file too, unless it has a count and that is still needed. */
void run_lock_release(struct run_lock *lock, bool keep_count);

/* These only look, so they are never in a search's way. No count is 0. */
bool run_is_locked(const char *run);
int64_t run_commit_count(const char *run);
