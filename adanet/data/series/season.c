/* Each length is asked how much of the changes from point to point its phases explain, by an
 * information criterion that is summed over the series. */
#include "adanet/data/series/season.h"

enum { LONGEST = 400, FEWEST_CYCLES = 3, MOST_POINTS = 1500, MOST_POINTS_IN_ALL = 40000 };

/* Noise explains up to 1.5 for each phase, since its changes are not independent. */
#define COST_PER_PHASE 2.5
#define LEAST_EVIDENCE 10.0
/* A multiple of the season explains all that it does, and so must explain far more. */
#define DIVISOR_SHARE 0.75

struct changes {
    double values[MOST_POINTS];
    int ages[MOST_POINTS]; /* in steps */
    int count;
    double squares;
};

/* The latest, centred, and clipped so that no outlier counts for much. */
static void gather_changes(const struct series *series, struct changes *changes)
{
    const struct point *last = series->end - 1;
    double size = 0, mean = 0;
    changes->count = 0;
    for (const struct point *point = last;
         point > series->first && last->position - point->position < MOST_POINTS; point--) {
        double change = point->value - point[-1].value;
        if (isnan(change) || point->position - point[-1].position > 1)
            continue;
        changes->ages[changes->count] = (int)(last->position - point->position);
        changes->values[changes->count++] = change;
        size += fabs(change);
    }
    for (int i = 0; i < changes->count; i++) {
        double value = size > 0 ? changes->values[i] / size * changes->count : 0;
        changes->values[i] = fmax(fmin(value, 5), -5);
        mean += changes->values[i] / changes->count;
    }
    changes->squares = 0;
    for (int i = 0; i < changes->count; i++) {
        changes->values[i] -= mean;
        changes->squares += changes->values[i] * changes->values[i];
    }
}

static double evidence_for(const struct changes *changes, int season)
{
    double sums[LONGEST] = {0}, explained = 0;
    int counts[LONGEST] = {0};
    for (int i = 0; i < changes->count; i++) {
        int phase = changes->ages[i] % season;
        sums[phase] += changes->values[i];
        counts[phase]++;
    }
    for (int phase = 0; phase < season; phase++)
        explained += sums[phase] * sums[phase] / MAX(counts[phase], 1);
    double left = fmax(1 - explained / changes->squares, 1e-6);
    return -changes->count * log(left) - COST_PER_PHASE * (season - 1);
}

int season_detect(const struct panel *panel)
{
    double evidence[LONGEST + 1] = {[1] = LEAST_EVIDENCE};
    struct changes changes;
    size_t stride =
        1 + MIN(panel->point_count, panel->names.count * MOST_POINTS) / MOST_POINTS_IN_ALL;
    for (size_t i = 0; i < panel->names.count; i += stride) {
        gather_changes(&panel->series[i], &changes);
        int longest =
            changes.squares > 1e-6 ? MIN((changes.count + 1) / FEWEST_CYCLES, LONGEST) : 0;
        for (int season = 2; season <= longest; season++)
            evidence[season] += evidence_for(&changes, season);
    }
    int best = 1;
    for (int season = 2; season <= LONGEST; season++)
        best = evidence[season] > evidence[best] ? season : best;
    for (int season = 2; season < best; season++)
        if (best % season == 0 && evidence[season] > DIVISOR_SHARE * evidence[best])
            return season;
    return best;
}
