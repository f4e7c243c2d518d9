/* How much a search may do, and whether it has. Only the files in this folder write to a budget. */
#pragma once

#include "search/iteration.h"

/* Why a search ends; `reason` is NULL while it goes on. */
struct stop {
    const char *reason;
    char message[512];
};

/* Estimates that reserve.c keeps up to date. */
struct reserve {
    double finish_seconds;     /* what would be left to do if training stopped now */
    double concluding_seconds; /* the part of that after the last solve */
    double judging_seconds;    /* what the last iteration took after its training */
    double test_reading_seconds;
    size_t test_rows;
};

struct budget {
    const struct problem *problem;
    const struct progress *progress;
    struct stop stop;
    struct reserve reserve;
    double started, deadline; /* on clock_seconds(); the deadline may be infinite */
    double training_started, last_event;
    double earlier_flops;  /* done before this invocation */
    double first_fraction; /* of the search, likewise; NaN until the first event */
};

/* Starts the clock. It only keeps the two pointers, so what they point to may be filled later. */
struct budget budget_new(const struct problem *problem, const struct progress *progress);
void budget_start_training(struct budget *budget);

/* Work restored from a checkpoint says nothing of this invocation's speed. */
void budget_note_restored(struct budget *budget, double flops);

/* Ends the search. The first reason stands. */
void budget_stop(struct budget *budget, const char *reason, const char *format, ...)
    PRINTF_LIKE(3, 4);
void budget_stop_for_generator(struct budget *budget, const char *finish_reason);

/* Stops the search, and says so, if any limit has been reached. */
bool budget_is_spent(struct budget *budget);

/* Likewise for the time limit alone, leaving time to finish the iteration and the search. */
bool budget_is_out_of_time(struct budget *budget);

/* When training must stop, and when the solver must, for the search to conclude in time. */
double budget_training_deadline(const struct budget *budget);
double budget_solving_deadline(const struct budget *budget);

struct allowance budget_allowance(const struct budget *budget);

/* How far along the search is by the limit that it will reach first, given how far along the
 * iteration under way is and the work that it has done. */
double budget_fraction(const struct budget *budget, double iteration_fraction,
                       double iteration_flops);
