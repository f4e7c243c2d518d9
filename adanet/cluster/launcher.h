/* Whether mpirun or srun started this process, as its environment tells. */
#pragma once

struct launch_seat {
    int rank, size;
};

/* Rank 0 of 1 without a launcher, or with ADANET_MPI=0. */
struct launch_seat launcher_seat(void);
