/* The bytes of one TensorBoard event file. */
#pragma once

#include <stdint.h>

#include "adanet/base/text.h"

struct event_time {
    double wall_time;
    int64_t step;
};

/* Each adds a record to `file`, and like any addition to a buffer is checked at the end. */
void events_start(struct buffer *file, double wall_time);
void events_add_number(struct buffer *file, struct event_time at, const char *tag, double number);
void events_add_text(struct buffer *file, struct event_time at, const char *tag, const char *text);
void events_add_image(struct buffer *file, struct event_time at, const char *tag, const void *png,
                      size_t size);
void events_add_histogram(struct buffer *file, struct event_time at, const char *tag,
                          const double *values, size_t count);
