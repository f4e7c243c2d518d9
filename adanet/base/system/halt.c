#include "adanet/base/system/halt.h"

#include <math.h>

#include "adanet/base/clock.h"

struct halt halt_for(const adanet_observer *observer)
{
    return (struct halt){.deadline = INFINITY, .observer = observer, .thread = pthread_self()};
}

bool halt_is_cancelled(struct halt *halt)
{
    if (!halt)
        return false;
    if (!halt->cancelled && pthread_equal(halt->thread, pthread_self()))
        halt->cancelled = observer_stops(halt->observer);
    return halt->cancelled;
}

adanet_status halt_check(struct halt *halt, adanet_error *err)
{
    return halt_is_cancelled(halt) ? fail_interrupted(err) : ADANET_OK;
}

bool halt_is_due(struct halt *halt)
{
    return halt_is_cancelled(halt) || (halt && clock_seconds() > halt->deadline);
}
