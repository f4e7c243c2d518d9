/* Whether mpirun or srun started this process, as its environment tells. */
#pragma once

#include <stdbool.h>

struct launch_seat {
    int rank, size;
    bool is_size_known; /* if not, it is the least that this rank implies */
};

/* Rank 0 of 1 without a launcher, or with ADANET_MPI=0. */
struct launch_seat launcher_seat(void);

/* Takes the size from MPI, for a launcher that does not tell it. */
void launcher_learn_size(int size);
