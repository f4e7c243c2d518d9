#include "adanet/heads/labels.h"

#include "adanet/base/memory.h"

enum { LABELS_AT_ONCE = 512 };

void log_shares(const struct target_column *column, int label_count, float *out)
{
    for (int first = 0; first < label_count; first += LABELS_AT_ONCE) {
        double totals[LABELS_AT_ONCE] = {0}, all = 0, lightest = INFINITY;
        for (size_t r = 0; r < column->labels->count; r++) {
            double weight = target_column_weight(column, r);
            if (weight == 0)
                continue;
            int label = (int)column->values[r * column->stride] - first;
            if (label >= 0 && label < LABELS_AT_ONCE)
                totals[label] += weight;
            lightest = MIN(lightest, weight);
            all += weight;
        }
        for (int k = 0; k < MIN(label_count - first, LABELS_AT_ONCE); k++)
            out[first + k] = all > 0 ? (float)log(MAX(totals[k], lightest / 2) / all) : 0;
    }
}
