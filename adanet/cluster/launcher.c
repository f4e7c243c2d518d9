#include "adanet/cluster/launcher.h"

#include <limits.h>
#include <stdlib.h>

#include "adanet/base/memory.h"

/* Open MPI, MPICH, and Slurm, whose variables mpirun may inherit. SLURM_NTASKS would not do: a
 * batch script has that too. */
static const struct {
    const char *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

/* -1 for anything but a count. */
static int count_in(const char *variable)
{
    const char *text = getenv(variable);
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : -1;
    return count >= 0 && count <= INT_MAX && end != text && !*end ? (int)count : -1;
}

struct launch_seat launcher_seat(void)
{
    for (size_t i = 0; i < COUNT_OF(launchers) && count_in("ADANET_MPI") != 0; i++) {
        struct launch_seat seat = {count_in(launchers[i].rank), count_in(launchers[i].size)};
        if (seat.rank >= 0 && seat.rank < seat.size)
            return seat;
    }
    return (struct launch_seat){0, 1};
}
