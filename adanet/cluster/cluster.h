/* The ranks of an MPI job. Rank 0 exchanges messages with each of the others, its workers, and all
 * can sum together. No wait is for ever: it fails once the other side has failed, left, or been
 * silent too long. A busy rank is not silent, as a thread of its own sends heartbeats. */
#pragma once

#include "adanet/cluster/mailbox.h"

#define DEFAULT_RANK_TIMEOUT 60

struct cluster;

/* Whether the MPI module loads. MPI itself is not started. */
bool cluster_is_possible(adanet_error *why_not);

/* Gives NULL unless a launcher started several ranks, which have `timeout` seconds to start. The
 * observer can cancel it. cluster_leave() is due whatever the result. */
adanet_status cluster_join(const adanet_observer *observer, double timeout, struct cluster **out,
                           adanet_error *err);

/* Ends this rank's part with `status`, and gives its outcome. Rank 0 dismisses the workers and
 * keeps its status. A worker's error goes to rank 0, so its outcome is ADANET_OK, unless the job
 * broke: then it is ADANET_CANCELLED if rank 0 knows, and else the error. The cluster may be NULL,
 * but not `err`. */
adanet_status cluster_leave(struct cluster *cluster, adanet_status status, adanet_error *err);

/* NULL is rank 0 of 1. */
int cluster_rank(const struct cluster *cluster);
int cluster_size(const struct cluster *cluster);

void cluster_set_timeout(struct cluster *cluster, double seconds);

/* Fails if a wait would. On a worker that has been dismissed, that is ADANET_CANCELLED. */
adanet_status cluster_check(struct cluster *cluster, adanet_error *err);

/* ---- Messages. Any thread may call these. ---- */

enum { EVERY_WORKER = -1, CLUSTER_TAGS = 100 };

/* Takes over the bytes, even on failure, and may return before they have gone. They go on during
 * any wait; cluster_flush() is one for just that. */
adanet_status cluster_send(struct cluster *cluster, struct message message, adanet_error *err);
adanet_status cluster_flush(struct cluster *cluster, adanet_error *err);

/* The oldest message with this tag. Without `wait` there may be none, and then its rank is -1. */
adanet_status cluster_receive(struct cluster *cluster, int tag, bool wait, struct message *out,
                              adanet_error *err);

/* ---- Sums ---- */

/* Every rank gets the same bits. */
adanet_status cluster_sum(struct cluster *cluster, float *values, size_t count, adanet_error *err);

/* Rank 0 says while workers may be in a sum. MPI cannot call one off, so leaving then breaks the
 * job. */
void cluster_expect_sums(struct cluster *cluster, bool expected);
