#include "adanet/base/system/pool.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "adanet/base/clock.h"
#include "adanet/base/memory.h"
#include "adanet/base/system/cgroup.h"
#include "adanet/base/system/locale.h"

/* Waking a sleeper takes longer than a share of a product does, so a thread looks out this long. */
#define SPIN_SECONDS 200e-6

enum { HEEDING_NANOSECONDS = 20000000, NANOSECONDS = 1000000000 };

/* One call of pool_run(). It lives on its caller's stack. */
struct batch {
    struct batch *newer;
    pool_job *job;
    void *context;
    size_t count, started, finished;
};

struct worker {
    struct pool *pool;
    pthread_t thread;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch *oldest;
    atomic_uint changes;
    atomic_int idle;
    int sleeping, worker_count;
    bool closing;
    struct worker workers[];
};

int pool_default_threads(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin((double)cores, ceil(cgroup_limits("").cores)));
}

static int own_thread(const struct pool *pool)
{
    for (int i = 0; i < pool->worker_count; i++) {
        if (pthread_equal(pool->workers[i].thread, pthread_self()))
            return i + 1;
    }
    return 0;
}

/* The functions from here to work() are called with the lock held. */

static void announce(struct pool *pool)
{
    atomic_fetch_add(&pool->changes, 1);
    if (pool->sleeping)
        pthread_cond_broadcast(&pool->changed);
}

static void nap_and_ask(struct pool *pool, struct halt *halt)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += HEEDING_NANOSECONDS;
    until.tv_sec += until.tv_nsec / NANOSECONDS;
    until.tv_nsec %= NANOSECONDS;
    if (pthread_cond_clockwait(&pool->changed, &pool->lock, CLOCK_MONOTONIC, &until) == 0)
        return;
    pthread_mutex_unlock(&pool->lock);
    (void)halt_is_cancelled(halt);
    pthread_mutex_lock(&pool->lock);
}

static void await_change(struct pool *pool, struct halt *halt)
{
    unsigned seen = atomic_load(&pool->changes);
    atomic_fetch_add(&pool->idle, 1);
    pthread_mutex_unlock(&pool->lock);
    double until = clock_seconds() + SPIN_SECONDS;
    while (atomic_load(&pool->changes) == seen && clock_seconds() < until)
        continue;
    pthread_mutex_lock(&pool->lock);
    pool->sleeping++;
    while (atomic_load(&pool->changes) == seen) {
        if (halt)
            nap_and_ask(pool, halt);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pool->sleeping--;
    atomic_fetch_sub(&pool->idle, 1);
}

static void run_next(struct pool *pool, struct batch *batch, int thread)
{
    size_t index = batch->started++;
    pthread_mutex_unlock(&pool->lock);
    batch->job(batch->context, index, thread);
    pthread_mutex_lock(&pool->lock);
    if (++batch->finished == batch->count)
        announce(pool);
}

/* Older batches go first: a whole network is a better job than a share of one. */
static void run_or_wait(struct pool *pool, struct batch *from, int thread, struct halt *halt)
{
    while (from && from->started == from->count)
        from = from->newer;
    if (from)
        run_next(pool, from, thread);
    else
        await_change(pool, halt);
}

static void *work(void *argument)
{
    USE_C_LOCALE;
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing)
        run_or_wait(pool, pool->oldest, (int)(worker - pool->workers) + 1, NULL);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Workers block signals, so that those reach the program's own threads. */
static int start_workers(struct pool *pool, int count)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = 0;
    while (code == 0 && pool->worker_count < count) {
        struct worker *worker = &pool->workers[pool->worker_count];
        worker->pool = pool;
        code = pthread_create(&worker->thread, NULL, work, worker);
        pool->worker_count += code == 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

adanet_status pool_new(int threads, struct pool **out, adanet_error *err)
{
    *out = NULL;
    int workers = (threads > 0 ? threads : pool_default_threads()) - 1;
    OWNED(pool_free)
    struct pool *pool = memory_new(1, sizeof *pool + (size_t)workers * sizeof(struct worker));
    if (!pool)
        return fail_memory(err);
    pool->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pool->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (start_workers(pool, workers) != 0)
        return fail(err, ADANET_ERR_NOMEM, "cannot start %d threads; ask for fewer with `threads`",
                    workers + 1);
    *out = TAKE(pool);
    return ADANET_OK;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

int pool_threads(const struct pool *pool)
{
    return pool ? pool->worker_count + 1 : 1;
}

static struct batch **place_of(struct pool *pool, const struct batch *batch)
{
    struct batch **place = &pool->oldest;
    while (*place != batch)
        place = &(*place)->newer;
    return place;
}

void pool_run(struct pool *pool, size_t count, pool_job *job, void *context)
{
    pool_run_heeding(pool, NULL, count, job, context);
}

void pool_run_heeding(struct pool *pool, struct halt *halt, size_t count, pool_job *job,
                      void *context)
{
    int thread = pool ? own_thread(pool) : 0;
    if (pool_threads(pool) == 1 || count <= 1) {
        for (size_t i = 0; i < count; i++)
            job(context, i, thread);
        return;
    }
    struct batch batch = {.job = job, .context = context, .count = count};
    pthread_mutex_lock(&pool->lock);
    *place_of(pool, NULL) = &batch;
    announce(pool);
    while (batch.finished < count)
        run_or_wait(pool, &batch, thread, halt);
    *place_of(pool, &batch) = batch.newer;
    pthread_mutex_unlock(&pool->lock);
}

bool pool_has_idle(const struct pool *pool)
{
    return pool && atomic_load_explicit(&pool->idle, memory_order_relaxed) > 0;
}
