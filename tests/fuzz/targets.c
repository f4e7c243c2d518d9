#include "tests/fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/data/folds.h"
#include "adanet/data/images/picture.h"
#include "adanet/data/read/formats/tfrecord_frame.h"
#include "adanet/data/scan.h"
#include "adanet/data/values/plain.h"

_Noreturn void fuzz_broken(const char *promise, const char *file, int line)
{
    fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, promise);
    abort();
}

static void check_rows(const struct encoder *encoder, const struct rows *rows, bool is_training)
{
    for (size_t row = 0; row < rows->count; row++) {
        struct rows own = rows_from(rows, row);
        for (int n = 0; n < encoder->number_count; n++)
            REQUIRE(!isinf(own.numbers[n]));
        for (int c = 0; c < encoder->category_count; c++)
            REQUIRE(own.codes[c] < (uint32_t)encoder->categories[c].level_count);
        for (int b = 0; b < encoder->bag_count; b++) {
            REQUIRE(own.bags[b].first + own.bags[b].count <= own.term_count);
            for (uint32_t i = own.bags[b].first; i < own.bags[b].first + own.bags[b].count; i++)
                REQUIRE(own.terms[i].index < encoder->bags[b].keys.count &&
                        isfinite(own.terms[i].value));
        }
        int labels = encoder->targets->label_count;
        REQUIRE(labels ? (*own.targets >= 0 || !is_training) && *own.targets < (float)labels
                       : isfinite(*own.targets));
    }
}

/* A table that loads must also split, and pass through its own saved encoder. */
static void check_dataset(const struct dataset_request *request, const struct dataset *dataset)
{
    check_rows(dataset->encoder, &dataset->rows, true);
    struct folds folds;
    REQUIRE(folds_make(dataset, 3, 0, 0, NULL, &folds, NULL) == ADANET_OK);
    folds_free(&folds);

    cJSON *json = encoder_to_json(dataset->encoder);
    struct encoder *encoder = NULL;
    REQUIRE(encoder_from_json(json, &encoder, NULL) == ADANET_OK);
    const struct scan_request scan_request = {.table = request->table,
                                              .encoder = encoder,
                                              .options = request->options,
                                              .with_targets = true};
    struct scan *scan = NULL;
    struct scan_batch batch;
    if (scan_open(&scan_request, &scan, NULL) == ADANET_OK)
        while (scan_next(scan, &batch, NULL) == ADANET_OK && batch.rows.count > 0)
            check_rows(encoder, &batch.rows, false);
    scan_close(scan);
    encoder_free(encoder);
    cJSON_Delete(json);
}

static void ignore_message(void *context, adanet_level level, const char *text)
{
    (void)context;
    (void)level;
    REQUIRE(*text);
}

/* Bytes in memory cannot change, so the passes must have disagreed. Where a quote comes first, the
 * words are the table's own. */
static bool blames_a_change(const char *message)
{
    const char *words = strstr(message, "changed while");
    return words && !memchr(message, '\'', (size_t)(words - message));
}

/* Reads the table, and then loads it with its last input as the target. */
static bool fuzz_table(const void *data, size_t size, const char *format)
{
    enum { MOST_COLUMNS = 300 }; /* a few bytes can name many more, which only slows the fuzzer */
    const adanet_observer observer = {.size = sizeof observer, .on_message = ignore_message};
    adanet_error err = {""};
    adanet_table *table = NULL;
    cJSON *options = cJSON_CreateObject();
    cJSON *description = NULL;
    struct dataset *dataset = NULL;
    json_add_text(options, "format", format);
    REQUIRE(adanet_table_from_bytes("fuzz", data, size, &table, NULL) == ADANET_OK);
    const struct dataset_request request = {
        .table = table, .options = options, .observer = &observer};
    adanet_status status = dataset_inspect(&request, &description, &err);
    const cJSON *columns = json_get(description, "columns");
    if (status == ADANET_OK && cJSON_GetArraySize(columns) <= MOST_COLUMNS) {
        const cJSON *column = NULL;
        cJSON_ArrayForEach (column, columns)
            if (strcmp(format, "libsvm") != 0 &&
                strcmp(json_text(column, "role", ""), "input") == 0)
                json_add_text(options, "target", json_text(column, "name", ""));
        status = dataset_load(&request, &dataset, &err);
    }
    REQUIRE(status == ADANET_OK || (*err.message && !blames_a_change(err.message)));
    if (dataset)
        check_dataset(&request, dataset);
    dataset_free(dataset);
    cJSON_Delete(description);
    cJSON_Delete(options);
    adanet_table_free(table);
    return status == ADANET_OK;
}

/* With no format given, this also reaches gzip, the encodings and the detection of formats. */
bool fuzz_delimited(const uint8_t *data, size_t size)
{
    return fuzz_table(data, size, "auto");
}

bool fuzz_libsvm(const uint8_t *data, size_t size)
{
    return fuzz_table(data, size, "libsvm");
}

bool fuzz_arff(const uint8_t *data, size_t size)
{
    return fuzz_table(data, size, "arff");
}

/* An IDX or .npy file has no target among images, so those go through an encoder of their own. */
bool fuzz_array(const uint8_t *data, size_t size)
{
    static const char model[] =
        "{\"header\": true, \"missing\": [], \"columns\": ["
        "{\"name\": \"image\", \"type\": \"image\", \"role\": \"input\", \"date_order\": \"mdy\", "
        "\"image\": {\"height\": 3, \"width\": 2, \"channels\": 1, \"black\": 0, \"white\": 255}},"
        "{\"name\": \"y\", \"type\": \"numeric\", \"role\": \"target\", \"date_order\": \"mdy\"}],"
        "\"targets\": [{\"column\": 1, \"kind\": \"regression\", \"center\": 0, \"scale\": 1, "
        "\"labels\": []}]}";
    OWNED(cJSON_Delete) cJSON *json = cJSON_Parse(model);
    struct encoder *encoder = NULL;
    adanet_table *table = NULL;
    REQUIRE(encoder_from_json(json, &encoder, NULL) == ADANET_OK);
    REQUIRE(adanet_table_from_bytes("fuzz", data, size, &table, NULL) == ADANET_OK);
    struct scan *scan = NULL;
    struct scan_batch batch = {.rows.count = 1};
    adanet_status status =
        scan_open(&(struct scan_request){.table = table, .encoder = encoder}, &scan, NULL);
    while (status == ADANET_OK && batch.rows.count > 0)
        status = scan_next(scan, &batch, NULL);
    scan_close(scan);
    adanet_table_free(table);
    encoder_free(encoder);
    return fuzz_table(data, size, "array") || status == ADANET_OK;
}

bool fuzz_image(const uint8_t *data, size_t size)
{
    enum { MOST_PIXELS = 1 << 16 }; /* a few bytes can claim many more */
    const struct image_shape shape = {5, 4, 3};
    const struct image_data image = {.bytes = {(const char *)data, size}};
    const struct pixel_range range = {0, 255};
    uint8_t pixels[5 * 4 * 3];
    SCOPED(picture_free) struct picture picture;
    return picture_load(&image, range, NULL, &picture, NULL) == ADANET_OK &&
           image_pixels(picture.shape) <= MOST_PIXELS &&
           picture_load(&image, range, &shape, &picture, NULL) == ADANET_OK &&
           picture_fit(&picture, shape, pixels);
}

/* Checksums would stop every change at the door, so the bytes are also taken as records that each
 * follow a one-byte length, and are framed properly. */
bool fuzz_tfrecord(const uint8_t *data, size_t size)
{
    struct buffer framed = {0};
    for (size_t at = 0; at < size; at += 1U + data[at])
        tfrecord_add(&framed, data + at + 1, MIN(data[at], size - at - 1));
    bool accepted = fuzz_table(data, size, "tfrecord");
    accepted |= fuzz_table(framed.data, framed.size, "tfrecord");
    buffer_free(&framed);
    return accepted;
}

static void check_reading(struct reading reading)
{
    char text[DATE_TEXT_SIZE];
    REQUIRE(isnan(reading.value) == (!kind_is_value(reading.kind)));
    if (reading.kind != CELL_DATE)
        return;
    REQUIRE(*date_text(reading.value, false, text));
    for (int part = 0; part < PART_COUNT; part++)
        REQUIRE(isfinite(date_part_of(reading.value, (enum date_part)part)));
}

bool fuzz_cell(const uint8_t *data, size_t size)
{
    char *text = NEW(char, size + 1 + CELL_PADDING);
    REQUIRE(text);
    if (size > 0)
        memcpy(text, data, size);
    struct reading reading = {0};
    for (int order = ORDER_COUNT; order-- > 0;) {
        const struct conventions conventions = {.decimal = order % 2 ? ',' : '.',
                                                .order = (enum date_order)order};
        reading = cell_read(&(adanet_value){text, NAN}, &conventions);
        check_reading(reading);
        struct plain_run run;
        plain_read((struct cells){&(adanet_value){text, NAN}, 1, .is_padded = order < 2}, 0, 1,
                   &conventions, &run);
        REQUIRE(run.count == 0 || (reading.kind == CELL_NUMBER && run.values[0] == reading.value &&
                                   run.forms[reading.form] == 1));
    }
    /* Whatever strtod() reads in decimal must read alike. */
    char *end = NULL;
    double want = strtod(text, &end);
    struct number number;
    if (*text && !*end && strspn(text, "0123456789+-.eE") == strlen(text) && strlen(text) < 400) {
        REQUIRE(number_read(span_of(text), '.', &number) && number.value == want);
    }
    free(text);
    return kind_is_value(reading.kind);
}
