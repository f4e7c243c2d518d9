/* The thread pool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "adanet/base/memory.h"
#include "adanet/base/system/halt.h"

struct pool;

/* `thread` is below pool_threads(), and 0 for the thread that made the outermost pool_run(). */
typedef void pool_job(void *context, size_t index, int thread);

/* The cores that this process may use, given its affinity and cgroup quota. */
int pool_default_threads(void);

/* `threads` counts the caller; 0 means pool_default_threads(). */
adanet_status pool_new(int threads, struct pool **out, adanet_error *err);
void pool_free(struct pool *pool);
OWNABLE(pool_free)

/* A NULL pool is the calling thread alone. */
int pool_threads(const struct pool *pool);

/* Calls `job` for each index below `count`, starting them in order, and returns when all are done.
 * The caller takes part, and always runs index 0. A job may call pool_run() itself: threads with
 * nothing else to do then join in. */
void pool_run(struct pool *pool, size_t count, pool_job *job, void *context);

/* Likewise, for jobs that ask `halt`. The caller goes on asking while it waits for the last of
 * them, as no other thread can hear the observer. */
void pool_run_heeding(struct pool *pool, struct halt *halt, size_t count, pool_job *job,
                      void *context);

/* Whether a nested pool_run() would get help just now. Results must never depend on this. */
bool pool_has_idle(const struct pool *pool);
