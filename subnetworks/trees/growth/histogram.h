/* The inner loops of growing a tree. Each works on the BIN_LANES columns of one group at once. */
#pragma once

#include "subnetworks/trees/bins.h"

/* A deep leaf's rows lie far apart, so each is fetched this long before its turn. */
enum { ROWS_AHEAD = 48 };

/* A row's derivatives by one output, or their sum over rows. */
struct gradient_pair {
    float gradient, curvature;
};

/* The sums for each lane over the rows in one bin or below it. A histogram has one for each bin. */
struct bin_sums {
    float gradient[BIN_LANES], curvature[BIN_LANES];
};

/* Lists the pairs of some rows of the table, as the functions below take them. */
void histogram_gather(const struct gradient_pair *pairs, struct row_list rows,
                      struct gradient_pair *out);

void histogram_build(const struct bin_group *group, const struct gradient_pair *pairs,
                     struct row_list rows, struct bin_sums *out);
void histogram_subtract(struct bin_sums *whole, const struct bin_sums *part, int bin_count);

/* For a cut above each bin, adds G^2 / (H + l2) of both its sides to `scores`. Above the last bin,
 * that is the score of no cut. */
void histogram_score(const struct bin_sums *histogram, int bin_count, float l2,
                     float (*scores)[BIN_LANES]);

/* The lowest and highest bin of each lane among the rows. */
void bins_range(const struct bin_group *group, struct row_list rows, uint8_t low[BIN_LANES],
                uint8_t high[BIN_LANES]);

/* A histogram of two bins, divided in each lane above its own cut. */
void histogram_of_cuts(const struct bin_group *group, const struct gradient_pair *pairs,
                       struct row_list rows, const uint8_t cuts[BIN_LANES], struct bin_sums out[2]);
