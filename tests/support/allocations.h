/* Counts allocations, and fails the chosen ones: the library's, cJSON's and SQLite's. For programs
 * with one thread, linked with allocations_dep. */
#pragma once

#include <stdbool.h>

extern struct allocations {
    long count;              /* asked for; a test may reset it */
    long live;               /* blocks not yet released */
    bool (*fails)(long nth); /* NULL lets them all succeed */
} allocations;
