#include "adanet/cluster/cluster.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/clock.h"
#include "adanet/base/memory.h"
#include "adanet/cluster/mpi_module.h"
#include "adanet/cluster/rendezvous.h"

#define BEAT_SECONDS 0.25
#define SPIN_SECONDS 1e-3
#define LONGEST_NAP 1e-3

enum { EVERY_PEER = EVERY_WORKER }; /* for a worker, just rank 0 */
enum { TAG_BEAT = CLUSTER_TAGS, TAG_FAREWELL };

/* The last message in each direction. */
struct farewell {
    adanet_status status;
    bool broken;
    adanet_error error;
};

struct cluster {
    int rank, size;
    pthread_t heartbeat;
    bool has_heartbeat;

    pthread_mutex_t lock; /* guards MPI, and all below */
    pthread_cond_t closing;
    bool is_leaving, is_closing, expects_sums;
    double timeout;
    struct mailbox mailbox;
    int *missed_beats; /* by rank; counted, not timed, so that a whole job can be suspended */
    bool *has_left;    /* by rank */

    /* Why waits fail. In a broken job MPI may hold bytes that have gone, so it is not called. */
    adanet_status trouble;
    adanet_error error;
    bool is_broken;
};

int cluster_rank(const struct cluster *cluster)
{
    return cluster ? cluster->rank : 0;
}

int cluster_size(const struct cluster *cluster)
{
    return cluster ? cluster->size : 1;
}

/* A rank's peers are those from the first up to the end. */
static int first_peer(const struct cluster *cluster)
{
    return cluster->rank == 0;
}

static int end_peer(const struct cluster *cluster)
{
    return cluster->rank == 0 ? cluster->size : 1;
}

/* ---- Messages and failures. The lock is held. ---- */

static void note_trouble(struct cluster *cluster, adanet_status status, const adanet_error *error,
                         bool breaks)
{
    cluster->is_broken |= breaks;
    if (cluster->trouble == ADANET_OK && status != ADANET_OK) {
        cluster->trouble = status;
        cluster->error = *error;
    }
}

static adanet_status post(struct cluster *cluster, struct message message, adanet_error *err)
{
    int first = message.rank == EVERY_PEER ? first_peer(cluster) : message.rank;
    int end = message.rank == EVERY_PEER ? end_peer(cluster) : first + 1;
    return mailbox_send(&cluster->mailbox, message, first, end, err);
}

static void read_farewell(struct cluster *cluster, const struct message *message)
{
    struct farewell farewell = {0};
    memcpy(&farewell, message->bytes.data, MIN(message->bytes.size, sizeof farewell));
    cluster->has_left[message->rank] = true;
    if (message->rank == 0)
        farewell.status = fail(&farewell.error, ADANET_CANCELLED, "rank 0 ended the search");
    else
        error_prefix(&farewell.error, "rank %d", message->rank);
    note_trouble(cluster, farewell.status, &farewell.error, farewell.broken);
}

/* Moves messages along, and deals with those that are the cluster's own. */
static void advance(struct cluster *cluster)
{
    if (cluster->is_broken)
        return;
    adanet_error error;
    adanet_status status = mailbox_advance(&cluster->mailbox, cluster->missed_beats, &error);
    struct message message;
    while (mailbox_take(&cluster->mailbox, TAG_BEAT, &message))
        buffer_free(&message.bytes);
    while (mailbox_take(&cluster->mailbox, TAG_FAREWELL, &message)) {
        read_farewell(cluster, &message);
        buffer_free(&message.bytes);
    }
    if (status != ADANET_OK)
        note_trouble(cluster, status, &error, true);
}

static adanet_status trouble(const struct cluster *cluster, adanet_error *err)
{
    return cluster->trouble == ADANET_OK
               ? ADANET_OK
               : fail(err, cluster->trouble, "%s", cluster->error.message);
}

static void post_farewell(struct cluster *cluster, adanet_status status, const adanet_error *error,
                          bool breaks)
{
    struct message message = {EVERY_PEER, .tag = TAG_FAREWELL};
    struct farewell farewell = {status, breaks, *error};
    buffer_add(&message.bytes, &farewell, sizeof farewell);
    cluster->is_leaving = true;
    if (post(cluster, message, NULL) != ADANET_OK || breaks)
        note_trouble(cluster, status, error, true);
}

/* ---- Heartbeats ---- */

static void beat(struct cluster *cluster)
{
    advance(cluster);
    for (int rank = first_peer(cluster); rank < end_peer(cluster) && !cluster->is_broken; rank++) {
        if (cluster->has_left[rank] ||
            cluster->missed_beats[rank]++ * BEAT_SECONDS < cluster->timeout)
            continue;
        adanet_error error;
        error_write(&error,
                    "rank %d has been silent for %g s, the rank_timeout\nfinished work is saved; "
                    "run the search again to go on, on any number of ranks",
                    rank, cluster->timeout);
        post_farewell(cluster, ADANET_ERR_IO, &error, true);
    }
    if (!cluster->is_broken && !cluster->is_leaving)
        post(cluster, (struct message){EVERY_PEER, .tag = TAG_BEAT}, NULL);
}

static void *keep_beating(void *argument)
{
    struct cluster *cluster = argument;
    pthread_mutex_lock(&cluster->lock);
    while (!cluster->is_closing) {
        beat(cluster);
        double next = clock_seconds() + BEAT_SECONDS;
        struct timespec until = {(time_t)next, (long)((next - (double)(time_t)next) * 1e9)};
        pthread_cond_clockwait(&cluster->closing, &cluster->lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&cluster->lock);
    return NULL;
}

void cluster_set_timeout(struct cluster *cluster, double seconds)
{
    pthread_mutex_lock(&cluster->lock);
    cluster->timeout = seconds;
    pthread_mutex_unlock(&cluster->lock);
}

/* ---- Waiting ---- */

/* MPI's own waits spin, and cannot time out. This naps for a small share of the wait so far. */
static void wait_briefly(struct cluster *cluster, double since)
{
    pthread_mutex_unlock(&cluster->lock);
    double waited = clock_seconds() - since;
    if (waited < SPIN_SECONDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, (long)(1e9 * MIN(waited / 32, LONGEST_NAP))}, NULL);
    pthread_mutex_lock(&cluster->lock);
    advance(cluster);
}

static double enter(struct cluster *cluster)
{
    pthread_mutex_lock(&cluster->lock);
    advance(cluster);
    return clock_seconds();
}

static adanet_status finish(struct cluster *cluster, adanet_error *err)
{
    adanet_status status = trouble(cluster, err);
    pthread_mutex_unlock(&cluster->lock);
    return status;
}

adanet_status cluster_check(struct cluster *cluster, adanet_error *err)
{
    enter(cluster);
    return finish(cluster, err);
}

adanet_status cluster_send(struct cluster *cluster, struct message message, adanet_error *err)
{
    enter(cluster);
    adanet_error error;
    if (cluster->trouble == ADANET_OK)
        note_trouble(cluster, post(cluster, message, &error), &error, false);
    else
        buffer_free(&message.bytes);
    return finish(cluster, err);
}

adanet_status cluster_flush(struct cluster *cluster, adanet_error *err)
{
    for (double since = enter(cluster); cluster->mailbox.outgoing && cluster->trouble == ADANET_OK;)
        wait_briefly(cluster, since);
    return finish(cluster, err);
}

adanet_status cluster_receive(struct cluster *cluster, int tag, bool wait, struct message *out,
                              adanet_error *err)
{
    *out = (struct message){.rank = -1};
    double since = enter(cluster);
    while (cluster->trouble == ADANET_OK && !mailbox_take(&cluster->mailbox, tag, out) && wait)
        wait_briefly(cluster, since);
    return finish(cluster, err);
}

/* If rank 0 has left a job that is not broken, it has done its part in this sum, which will end. */
static bool sum_can_end(const struct cluster *cluster)
{
    return !cluster->is_broken && (cluster->rank > 0 || cluster->trouble == ADANET_OK);
}

adanet_status cluster_sum(struct cluster *cluster, float *values, size_t count, adanet_error *err)
{
    double since = enter(cluster);
    struct transfer transfer;
    adanet_error error;
    adanet_status status = ADANET_OK;
    bool done = false;
    if (sum_can_end(cluster))
        status = cluster->mailbox.mpi->sum(cluster->mailbox.wire, values, count, &transfer, &error);
    while (status == ADANET_OK && !done && sum_can_end(cluster)) {
        status = cluster->mailbox.mpi->test(&transfer, &done, &error);
        if (!done)
            wait_briefly(cluster, since);
    }
    if (!done && !cluster->is_broken)
        post_farewell(cluster, status == ADANET_OK ? trouble(cluster, &error) : status, &error,
                      true);
    return finish(cluster, err);
}

void cluster_expect_sums(struct cluster *cluster, bool expected)
{
    cluster->expects_sums = expected;
}

/* ---- Joining and leaving ---- */

bool cluster_is_possible(adanet_error *why_not)
{
    const struct module *module = NULL;
    return module_load("mpi", MPI_CONTRACT, &module, why_not) == ADANET_OK;
}

static adanet_status start_heartbeat(struct cluster *cluster, adanet_error *err)
{
    cluster->missed_beats = NEW(int, (size_t)cluster->size);
    cluster->has_left = NEW(bool, (size_t)cluster->size);
    if (!cluster->missed_beats || !cluster->has_left)
        return fail_memory(err);
    sigset_t before = block_stop_signals();
    cluster->has_heartbeat = pthread_create(&cluster->heartbeat, NULL, keep_beating, cluster) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cluster->has_heartbeat ? ADANET_OK
                                  : fail(err, ADANET_ERR_NOMEM, "cannot start a thread");
}

adanet_status cluster_join(const adanet_observer *observer, double timeout, struct cluster **out,
                           adanet_error *err)
{
    *out = NULL;
    struct launch_seat seat = launcher_seat();
    if (seat.size == 1 && seat.is_size_known)
        return ADANET_OK;
    struct cluster *cluster = *out = NEW(struct cluster, 1);
    if (!cluster)
        return fail_memory(err);
    *cluster = (struct cluster){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .closing = PTHREAD_COND_INITIALIZER,
                                .timeout = MAX(timeout, DEFAULT_RANK_TIMEOUT)};
    TRY(rendezvous(&cluster->mailbox, &seat, observer, timeout, err));
    cluster->rank = seat.rank;
    cluster->size = seat.size;
    if (seat.size > 1)
        return start_heartbeat(cluster, err);
    cluster->mailbox.mpi->close(cluster->mailbox.wire, true);
    free(TAKE(*out));
    return ADANET_OK;
}

static bool all_have_left(const struct cluster *cluster)
{
    for (int rank = first_peer(cluster); rank < end_peer(cluster); rank++) {
        if (!cluster->has_left[rank])
            return false;
    }
    return !cluster->mailbox.outgoing;
}

static adanet_status say_farewell(struct cluster *cluster, adanet_status status, adanet_error *err)
{
    double since = enter(cluster);
    if (!cluster->is_broken)
        post_farewell(cluster, status, err, cluster->expects_sums);
    while (!cluster->is_broken && !all_have_left(cluster))
        wait_briefly(cluster, since);
    cluster->is_closing = true;
    pthread_cond_signal(&cluster->closing);
    pthread_mutex_unlock(&cluster->lock);
    pthread_join(cluster->heartbeat, NULL);

    if (cluster->rank == 0 || (cluster->is_broken && cluster->trouble == ADANET_OK))
        return status;
    return cluster->is_broken ? trouble(cluster, err) : ADANET_OK;
}

adanet_status cluster_leave(struct cluster *cluster, adanet_status status, adanet_error *err)
{
    if (!cluster)
        return status;
    if (cluster->has_heartbeat)
        status = say_farewell(cluster, status, err);
    if (cluster->mailbox.mpi)
        cluster->mailbox.mpi->close(cluster->mailbox.wire,
                                    cluster->has_heartbeat && !cluster->is_broken);
    mailbox_clear(&cluster->mailbox);
    free(cluster->missed_beats);
    free(cluster->has_left);
    free(cluster);
    return status;
}
