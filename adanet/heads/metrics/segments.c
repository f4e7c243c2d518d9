#include "adanet/heads/metrics/segments.h"

struct segment {
    size_t rows;
    double weight;
    float *logits, *targets, *weights, *reaches;
    struct row_frame *frames;
};

struct predictions *segments_split(const struct predictions *whole, const uint32_t *segment_of_row,
                                   size_t count, struct arena *arena)
{
    const struct labels *labels = &whole->labels;
    size_t logits = (size_t)whole->objective->logit_count;
    size_t targets = (size_t)whole->objective->target_count;
    struct segment *segments = ARENA_NEW(arena, struct segment, count);
    struct predictions *parts = ARENA_NEW(arena, struct predictions, count);
    if (arena->failed)
        return NULL;
    for (size_t row = 0; row < labels->count; row++) {
        segments[segment_of_row[row]].rows++;
        segments[segment_of_row[row]].weight += labels_weight(labels, row);
    }
    for (size_t i = 0; i < count; i++) {
        struct segment *own = &segments[i];
        parts[i] = *whole;
        parts[i].labels.count = 0;
        parts[i].logits = own->logits = ARENA_NEW(arena, float, logits * own->rows);
        parts[i].labels.targets = own->targets = ARENA_NEW(arena, float, targets * own->rows);
        if (labels->weights)
            parts[i].labels.weights = own->weights = ARENA_NEW(arena, float, own->rows);
        if (whole->reaches)
            parts[i].reaches = own->reaches = ARENA_NEW(arena, float, targets * own->rows);
        if (labels->frames)
            parts[i].labels.frames = own->frames = ARENA_NEW(arena, struct row_frame, own->rows);
    }
    if (arena->failed)
        return NULL;
    for (size_t row = 0; row < labels->count; row++) {
        const struct segment *own = &segments[segment_of_row[row]];
        size_t at = parts[segment_of_row[row]].labels.count++;
        memcpy(own->logits + at * logits, whole->logits + row * logits, logits * sizeof(float));
        memcpy(own->targets + at * targets, labels->targets + row * targets,
               targets * sizeof(float));
        if (whole->reaches)
            memcpy(own->reaches + at * targets, whole->reaches + row * targets,
                   targets * sizeof(float));
        if (labels->frames)
            own->frames[at] = labels->frames[row];
        if (labels->weights && own->weight > 0)
            own->weights[at] = (float)(labels->weights[row] * (double)own->rows / own->weight);
    }
    return parts;
}
