#include "results/tensorboard/events.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

#include "adanet/base/memory.h"
#include "adanet/data/read/formats/tfrecord_frame.h"
#include "results/tensorboard/event.pb-c.h"

/* protobuf-c's messages hold no const pointers, though packing only reads them. */

enum { HISTOGRAM_BINS = 10 };

static void add_event(struct buffer *file, const Board__Event *event)
{
    uint8_t *bytes = NEW(uint8_t, board__event__get_packed_size(event));
    if (bytes)
        tfrecord_add(file, bytes, board__event__pack(event, bytes));
    else
        file->failed = true;
    free(bytes);
}

static void add_value(struct buffer *file, struct event_time at, const char *tag,
                      Board__Value *value)
{
    value->tag = (char *)tag;
    Board__Summary summary = BOARD__SUMMARY__INIT;
    summary.n_values = 1;
    summary.values = &value;
    Board__Event event = BOARD__EVENT__INIT;
    event.wall_time = at.wall_time;
    event.has_step = true;
    event.step = at.step;
    event.summary = &summary;
    add_event(file, &event);
}

void events_start(struct buffer *file, double wall_time)
{
    Board__Event event = BOARD__EVENT__INIT;
    event.wall_time = wall_time;
    event.file_version = "brain.Event:2";
    add_event(file, &event);

    /* A start at step 0 makes a running TensorBoard forget what it read from an earlier file. */
    Board__SessionLog session = BOARD__SESSION_LOG__INIT;
    session.status = BOARD__SESSION_LOG__STATUS__START;
    event.file_version = NULL;
    event.session_log = &session;
    add_event(file, &event);
}

void events_add_number(struct buffer *file, struct event_time at, const char *tag, double number)
{
    Board__Value value = BOARD__VALUE__INIT;
    value.has_number = true;
    value.number = (float)number;
    add_value(file, at, tag, &value);
}

void events_add_text(struct buffer *file, struct event_time at, const char *tag, const char *text)
{
    Board__Tensor tensor = BOARD__TENSOR__INIT;
    tensor.type = BOARD__TENSOR__TYPE__STRING;
    tensor.n_strings = 1;
    tensor.strings = (char **)&text;
    Board__Plugin plugin = BOARD__PLUGIN__INIT;
    plugin.name = "text";
    Board__Metadata metadata = BOARD__METADATA__INIT;
    metadata.plugin = &plugin;
    Board__Value value = BOARD__VALUE__INIT;
    value.tensor = &tensor;
    value.metadata = &metadata;
    add_value(file, at, tag, &value);
}

void events_add_image(struct buffer *file, struct event_time at, const char *tag, const void *png,
                      size_t size)
{
    Board__Image image = BOARD__IMAGE__INIT;
    png_image header = {.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_memory(&header, png, size)) {
        image.height = (int32_t)header.height;
        image.width = (int32_t)header.width;
        image.channels = (int32_t)PNG_IMAGE_SAMPLE_CHANNELS(header.format);
    }
    png_image_free(&header);
    image.png = (ProtobufCBinaryData){.len = size, .data = (uint8_t *)png};
    Board__Value value = BOARD__VALUE__INIT;
    value.image = &image;
    add_value(file, at, tag, &value);
}

void events_add_histogram(struct buffer *file, struct event_time at, const char *tag,
                          const double *values, size_t count)
{
    Board__Histogram histogram = BOARD__HISTOGRAM__INIT;
    histogram.min = INFINITY;
    histogram.max = -INFINITY;
    histogram.total_count = (double)count;
    for (size_t i = 0; i < count; i++) {
        histogram.min = fmin(histogram.min, values[i]);
        histogram.max = fmax(histogram.max, values[i]);
        histogram.sum += values[i];
        histogram.sum_squares += values[i] * values[i];
    }

    double span = histogram.max - histogram.min;
    size_t bins = span > 0 ? HISTOGRAM_BINS : 1;
    double limits[HISTOGRAM_BINS];
    double counts[HISTOGRAM_BINS] = {0};
    for (size_t b = 0; b < bins; b++)
        limits[b] = histogram.min + span * (double)(b + 1) / (double)bins;
    for (size_t i = 0; i < count; i++) {
        size_t b = 0;
        while (b + 1 < bins && values[i] > limits[b])
            b++;
        counts[b]++;
    }
    histogram.n_limits = histogram.n_counts = bins;
    histogram.limits = limits;
    histogram.counts = counts;
    Board__Value value = BOARD__VALUE__INIT;
    value.histogram = &histogram;
    add_value(file, at, tag, &value);
}
