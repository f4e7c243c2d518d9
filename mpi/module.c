/* The few calls of MPI that a cluster needs. */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/memory.h"
#include "adanet/base/system/locale.h"
#include "adanet/cluster/mpi_module.h"

struct wire {
    MPI_Comm ranks;
    MPI_Request opening;
};

#define MPI(call) mpi_status((call), #call, err)

static adanet_status mpi_status(int code, const char *call, adanet_error *err)
{
    if (code == MPI_SUCCESS)
        return ADANET_OK;
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, cause, &length);
    return fail(err, ADANET_ERR_IO, "%.*s failed: %s", (int)strcspn(call, "("), call, cause);
}

/* ---- Starting and ending ---- */

/* MPI cannot start a second time, so it lasts for all of a process's searches. */
static bool can_finalize = true;

/* Starting waits for every rank and cannot be called off, so a thread does it that can be left
 * behind. That thread stays, as the one that started MPI must end it. */
static struct {
    pid_t process; /* 0 until there is a thread; a forked child has none */
    pthread_t thread;
    sem_t exiting;
    int code;
    atomic_bool has_code;
} keeper;

static void let_keeper_finalize(void)
{
    if (can_finalize && keeper.process == getpid()) {
        sem_post(&keeper.exiting);
        pthread_join(keeper.thread, NULL);
    }
}

static void *keep_mpi(void *unused)
{
    USE_C_LOCALE;
    int level = 0, finalized = 0;
    keeper.code = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    if (keeper.code == MPI_SUCCESS && atexit(let_keeper_finalize) != 0)
        keeper.code = MPI_ERR_NO_MEM;
    keeper.has_code = true;
    while (sem_wait(&keeper.exiting) != 0)
        continue;
    if (MPI_Finalized(&finalized) == MPI_SUCCESS && !finalized)
        MPI_Finalize();
    return unused;
}

static adanet_status start_keeper(adanet_error *err)
{
#ifdef OPEN_MPI /* which would end the process, where others start as one rank of one */
    if (getenv("SLURM_STEP_ID") && !getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        return fail(err, ADANET_ERR_USAGE,
                    "srun gave its tasks no way to find each other\nuse srun --mpi=pmix; or set "
                    "ADANET_MPI=0 for separate searches");
#endif
    sem_init(&keeper.exiting, 0, 0);
    sigset_t before = block_stop_signals();
    if (pthread_create(&keeper.thread, NULL, keep_mpi, NULL) == 0)
        keeper.process = getpid();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return keeper.process ? ADANET_OK : fail(err, ADANET_ERR_NOMEM, "cannot start a thread");
}

static adanet_status start_mpi(bool *done, adanet_error *err)
{
    int started = 0, finalized = 0, level = 0;
    *done = false;
    if (can_finalize && keeper.process && !keeper.has_code)
        return ADANET_OK;
    TRY(MPI(MPI_Finalized(&finalized)));
    if (finalized || !can_finalize)
        return fail(err, ADANET_ERR_USAGE, "MPI has ended in this process, and cannot start again");
    TRY(mpi_status(keeper.code, "MPI_Init_thread", err));
    TRY(MPI(MPI_Initialized(&started)));
    if (!started)
        return start_keeper(err);
    TRY(MPI(MPI_Query_thread(&level)));
    if (level < MPI_THREAD_SERIALIZED)
        return fail(err, ADANET_ERR_USAGE,
                    "MPI allows calls from one thread only; adanet needs MPI_THREAD_SERIALIZED");
    *done = true;
    return ADANET_OK;
}

static adanet_status wire_open(struct wire **wire, bool *done, int *rank, int *size,
                               adanet_error *err)
{
    if (!*wire) {
        if (!(*wire = NEW(struct wire, 1)))
            return fail_memory(err);
        TRY(MPI(MPI_Comm_idup(MPI_COMM_WORLD, &(*wire)->ranks, &(*wire)->opening)));
    }
    int flag = 0;
    TRY(MPI(MPI_Test(&(*wire)->opening, &flag, MPI_STATUS_IGNORE)));
    *done = flag;
    if (!flag)
        return ADANET_OK;
    TRY(MPI(MPI_Comm_set_errhandler((*wire)->ranks, MPI_ERRORS_RETURN)));
    TRY(MPI(MPI_Comm_rank((*wire)->ranks, rank)));
    return MPI(MPI_Comm_size((*wire)->ranks, size));
}

static void wire_close(struct wire *wire, bool sound)
{
    can_finalize &= sound;
    if (wire && sound)
        MPI_Comm_free(&wire->ranks);
    free(wire);
}

/* ---- Transfers ---- */

_Static_assert(sizeof(MPI_Request) <= sizeof(struct transfer), "a transfer holds a request");

static MPI_Request *request_of(struct transfer *transfer)
{
    return (MPI_Request *)transfer;
}

static adanet_status check_count(size_t count, adanet_error *err)
{
    if (count > INT_MAX)
        return fail(err, ADANET_ERR_USAGE,
                    "a network is too large to pass between ranks: it has %zu parts, and MPI "
                    "takes %d at once",
                    count, INT_MAX);
    return ADANET_OK;
}

static adanet_status wire_send(struct wire *wire, struct envelope to, const void *bytes,
                               struct transfer *out, adanet_error *err)
{
    TRY(check_count(to.size, err));
    return MPI(
        MPI_Isend(bytes, (int)to.size, MPI_BYTE, to.rank, to.tag, wire->ranks, request_of(out)));
}

static adanet_status wire_probe(struct wire *wire, bool *found, struct envelope *out,
                                adanet_error *err)
{
    MPI_Status status;
    int flag = 0, size = 0;
    TRY(MPI(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, wire->ranks, &flag, &status)));
    *found = flag;
    if (!flag)
        return ADANET_OK;
    TRY(MPI(MPI_Get_count(&status, MPI_BYTE, &size)));
    *out = (struct envelope){status.MPI_SOURCE, status.MPI_TAG, (size_t)size};
    return ADANET_OK;
}

static adanet_status wire_receive(struct wire *wire, struct envelope from, void *bytes,
                                  struct transfer *out, adanet_error *err)
{
    return MPI(MPI_Irecv(bytes, (int)from.size, MPI_BYTE, from.rank, from.tag, wire->ranks,
                         request_of(out)));
}

static adanet_status wire_sum(struct wire *wire, float *values, size_t count, struct transfer *out,
                              adanet_error *err)
{
    TRY(check_count(count, err));
    return MPI(MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_FLOAT, MPI_SUM, wire->ranks,
                              request_of(out)));
}

static adanet_status transfer_test(struct transfer *transfer, bool *done, adanet_error *err)
{
    int flag = 0;
    TRY(MPI(MPI_Test(request_of(transfer), &flag, MPI_STATUS_IGNORE)));
    *done = flag;
    return ADANET_OK;
}

MODULE_EXPORT const struct mpi_module adanet_module = {
    {ADANET_VERSION, MPI_CONTRACT},
    start_mpi,
    wire_open,
    wire_close,
    wire_send,
    wire_probe,
    wire_receive,
    wire_sum,
    transfer_test,
};
