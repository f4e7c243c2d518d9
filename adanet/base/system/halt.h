/* What long loops ask, on any thread, whether to stop. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "adanet/base/error.h"

struct halt {
    double deadline; /* on clock_seconds(), or infinity; set it only while no other thread asks */
    const adanet_observer *observer;
    pthread_t thread; /* the only one that may call the observer */
    atomic_bool cancelled;
};

/* Has no deadline, and belongs to the calling thread. */
struct halt halt_for(const adanet_observer *observer);

/* Whether the observer has ever asked to stop. Work is then given up, as if it had never begun.
 * NULL never halts. */
bool halt_is_cancelled(struct halt *halt);

#define fail_interrupted(err) \
    fail((err), ADANET_CANCELLED, "the search was interrupted, and its work is saved")

/* The same as a status, for TRY(). */
adanet_status halt_check(struct halt *halt, adanet_error *err);

/* Whether it is cancelled or its deadline has passed. At a deadline, work keeps what it has. */
bool halt_is_due(struct halt *halt);
