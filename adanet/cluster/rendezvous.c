#include "adanet/cluster/rendezvous.h"

#include <math.h>
#include <time.h>

#include "adanet/base/memory.h"
#include "adanet/cluster/mpi_module.h"

#define LEAST_TIMEOUT 15 /* starting takes longer than any silence that follows */
#define ADVICE "if only this task runs adanet, set ADANET_MPI=0"

enum { NAPS_A_SECOND = 200, NAPS_BEFORE_NOTE = 3 * NAPS_A_SECOND };

struct vigil {
    const adanet_observer *observer;
    bool tells;
    int64_t naps; /* counted, not timed, so that a whole job can be suspended */
};

static adanet_status nap(struct vigil *vigil, double timeout, adanet_error *err)
{
    if (observer_stops(vigil->observer))
        return fail(err, ADANET_CANCELLED, "interrupted while waiting for the other ranks");
    if ((double)vigil->naps >= timeout * NAPS_A_SECOND)
        return fail(err, ADANET_ERR_USAGE,
                    "the other ranks have not all started a search within %g s\n" ADVICE
                    "; if they are slow, raise rank_timeout",
                    timeout);
    if (++vigil->naps == NAPS_BEFORE_NOTE && vigil->tells)
        observer_tell(vigil->observer, ADANET_NOTE, "waiting for the other ranks; " ADVICE);
    nanosleep(&(struct timespec){0, 1000000000 / NAPS_A_SECOND}, NULL);
    return ADANET_OK;
}

adanet_status rendezvous(struct mailbox *mailbox, struct launch_seat *seat,
                         const adanet_observer *observer, double timeout, adanet_error *err)
{
    const struct module *module = NULL;
    adanet_status status = module_load("mpi", MPI_CONTRACT, &module, err);
    if (status != ADANET_OK)
        error_prefix(err, "cannot search on several ranks (ADANET_MPI=0 runs them apart)");
    TRY(status);
    const struct mpi_module *mpi = mailbox->mpi = (const struct mpi_module *)module;

    const struct launch_seat told = *seat;
    struct vigil vigil = {observer, .tells = told.rank == 0};
    for (bool started = false, opened = false; !opened;) {
        if (!started)
            TRY(mpi->start(&started, err));
        if (started)
            TRY(mpi->open(&mailbox->wire, &opened, &seat->rank, &seat->size, err));
        if (!opened)
            TRY(nap(&vigil, started ? INFINITY : MAX(timeout, LEAST_TIMEOUT), err));
    }
    if (told.is_size_known ? seat->size != told.size : seat->size < told.size)
        return fail(err, ADANET_ERR_USAGE,
                    "the launcher started %s%d ranks, but MPI sees %d\nuse this MPI's own mpirun, "
                    "or srun --mpi=pmix; or set ADANET_MPI=0 for separate searches",
                    told.is_size_known ? "" : "at least ", told.size, seat->size);
    launcher_learn_size(seat->size);
    return ADANET_OK;
}
