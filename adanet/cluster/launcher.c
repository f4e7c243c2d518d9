#include "adanet/cluster/launcher.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "adanet/base/memory.h"

/* Open MPI, MPICH, Slurm, whose variables mpirun may inherit, and any other that speaks PMIx.
 * SLURM_NTASKS would not do: a batch script has that too. */
static const struct {
    const char *rank, *size;
    bool is_set_by_srun;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
    {"PMI_RANK", "PMI_SIZE", true},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true},
    {"PMIX_RANK", NULL, true},
};

static atomic_int learnt_size;

/* -1 for anything but a count. */
static int count_in(const char *variable)
{
    const char *text = getenv(variable);
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : -1;
    return count >= 0 && count <= INT_MAX && end != text && !*end ? (int)count : -1;
}

/* A command typed at the shell of `srun --pty` has the variables of the shell's task, but no other
 * task runs it. The tasks of a further srun inherit SLURM_PTY_PORT, so that is not enough: it is
 * job control that marks the command, with a process group of its own on a terminal. */
static bool is_typed_under_srun(void)
{
    if (!getenv("SLURM_PTY_PORT") || getpgrp() == getsid(0))
        return false;
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

struct launch_seat launcher_seat(void)
{
    for (size_t i = 0; i < COUNT_OF(launchers) && count_in("ADANET_MPI") != 0; i++) {
        int rank = count_in(launchers[i].rank);
        if (rank < 0 || rank == INT_MAX || (launchers[i].is_set_by_srun && is_typed_under_srun()))
            continue;
        int size = launchers[i].size ? count_in(launchers[i].size) : learnt_size;
        if (rank < size)
            return (struct launch_seat){rank, size, true};
        if (!launchers[i].size)
            return (struct launch_seat){rank, rank + 1, false};
    }
    return (struct launch_seat){0, 1, true};
}

void launcher_learn_size(int size)
{
    learnt_size = size;
}
