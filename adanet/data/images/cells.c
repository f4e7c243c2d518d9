#include "adanet/data/images/cells.h"

#include <sys/stat.h>

#include "adanet/base/files.h"
#include "adanet/data/limits.h"

enum { ROWS_PER_JOB = 6, GREY = 128 };

/* ---- Fetching ---- */

static adanet_status read_file(const char *path, struct buffer *room, struct image_data *out,
                               adanet_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(err, "read", path);
    if (!S_ISREG(status.st_mode))
        return fail(err, ADANET_ERR_DATA, "it is not a file");
    if (status.st_size > MAX_RECORD_BYTES)
        return fail(err, ADANET_ERR_DATA, "it is over %d MiB long, which is the limit",
                    MAX_RECORD_MIB);
    TRY(file_read(path, room, err));
    *out = (struct image_data){.bytes = {room->size ? room->data : "", room->size}};
    return ADANET_OK;
}

/* A path in a table's file starts from that file's folder. */
static adanet_status read_path(const struct image_columns *columns, struct span text,
                               struct buffer *room, struct image_data *out, adanet_error *err)
{
    const struct reader *reader = columns->reader;
    char given[PATH_MAX], folder[PATH_MAX], path[PATH_MAX];
    if (text.size >= sizeof given)
        return fail(err, ADANET_ERR_DATA, "it is too long for a path");
    *(char *)mempcpy(given, text.text, text.size) = '\0';
    if (*given == '/' || !reader->input.path || reader->input.stays_open)
        return read_file(given, room, out, err);
    TRY(path_join(path, path_folder(folder, reader->input.path), given, err));
    return read_file(path, room, out, err);
}

static adanet_status gather_pixels(const struct image_columns *columns, size_t row,
                                   struct buffer *room, struct image_data *out, adanet_error *err)
{
    for (size_t i = 0; i < columns->count; i++) {
        const adanet_value *cell =
            cell_at(reader_column(columns->reader, columns->positions[i]), row);
        struct reading reading = cell_read(cell, columns->conventions);
        if (reading.kind == CELL_WORD || reading.kind == CELL_DATE)
            return fail(err, ADANET_ERR_DATA, "'%s' stands where a pixel's number must",
                        CELL_EXCERPT(cell));
        buffer_add(room, &reading.value, sizeof reading.value);
    }
    const struct element element = {'f', sizeof(double), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
    *out = (struct image_data){{room->data, room->size}, columns->raw, element, false};
    return room->failed ? fail_memory(err) : ADANET_OK;
}

adanet_status image_fetch(const struct image_columns *columns, size_t row, struct buffer *room,
                          struct image_data *out, adanet_error *err)
{
    *out = (struct image_data){0};
    room->size = 0;
    if (columns->count > 1)
        return gather_pixels(columns, row, room, out, err);
    const adanet_value *cell = cell_at(reader_column(columns->reader, *columns->positions), row);
    const struct image_data *held = reader_image(columns->reader, *columns->positions, cell);
    if (held) {
        *out = *held;
        return ADANET_OK;
    }
    if (kind_is_blank(cell_read(cell, columns->conventions).kind))
        return ADANET_OK;
    char scratch[NUMBER_TEXT_SIZE];
    return read_path(columns, cell_text(cell, scratch), room, out, err);
}

adanet_status image_blame(const struct image_columns *columns, size_t row, adanet_status status,
                          adanet_error *err)
{
    if (status == ADANET_OK || status == ADANET_ERR_NOMEM)
        return status;
    const struct reader *reader = columns->reader;
    const char *path = cell_at(reader_column(reader, *columns->positions), row)->text;
    if (status == ADANET_ERR_DATA && path && columns->count == 1)
        error_prefix(err, "cannot use %.600s", path);
    if (reader->format != &images_format)
        error_prefix(err, "%s", PLACE(reader, row));
    return status;
}

struct pixel_range image_extent(const struct image_data *data, struct pixel_range seen)
{
    bool is_full = data->element.size == 1 && seen.low <= 0 && seen.high >= 255;
    for (size_t i = 0; !is_full && i < image_size(data->shape); i++) {
        double x = element_at(data->element, data->bytes.text, i);
        if (isfinite(x))
            seen = (struct pixel_range){MIN(seen.low, x), MAX(seen.high, x)};
    }
    return seen;
}

/* ---- Encoding ---- */

static adanet_status encode_pixels(const struct encoder *encoder, const struct image_data *data,
                                   uint32_t *words, adanet_error *err)
{
    words[image_words(encoder->image) - 1] = 0;
    if (!data->bytes.text) {
        memset(words, GREY, image_size(encoder->image));
        return ADANET_OK;
    }
    SCOPED(picture_free) struct picture picture;
    TRY(picture_load(data, encoder->pixel_range, &encoder->image, &picture, err));
    return picture_fit(&picture, encoder->image, (uint8_t *)words) ? ADANET_OK : fail_memory(err);
}

static adanet_status encode_features(const struct encoder *encoder,
                                     const struct input_column *input, const struct rows *images,
                                     const struct rows *out, adanet_error *err)
{
    size_t width = (size_t)input->number_count;
    OWNED(free) float *features = NEW(float, images->count *width);
    if (!features)
        return fail_memory(err);
    TRY(encoder->backbone->run(encoder->backbone, images, features, err));
    for (size_t i = 0; i < images->count * width; i++) {
        size_t n = (size_t)input->first_number + i % width;
        if (!isfinite(features[i]))
            return fail(err, ADANET_ERR_USAGE, "the backbone gives numbers that are not finite");
        out->numbers[i / width * (size_t)out->number_count + n] =
            encode_number(features[i], encoder->numbers[n].center, encoder->numbers[n].scale);
    }
    return ADANET_OK;
}

/* Room for the pixels of `out`: its own, or under a backbone some that `held` must free. */
static struct rows room_for_pixels(const struct encoder *encoder, const struct rows *out,
                                   uint32_t **held)
{
    size_t words = image_words(encoder->image);
    if (encoder->backbone)
        *held = NEW(uint32_t, out->count * words);
    return (struct rows){out->count, .pixel_words = words,
                         .pixels = encoder->backbone ? *held : out->pixels};
}

struct job {
    adanet_status status;
    adanet_error error;
    struct trouble blanks;
    struct pixel_range seen;
};

struct jobs {
    const struct encoder *encoder;
    const struct input_column *input;
    struct image_columns columns;
    const struct rows *out;
    struct halt halt;
    struct job *each;
};

static adanet_status encode_rows(const struct jobs *jobs, size_t first, struct job *job)
{
    const struct encoder *encoder = jobs->encoder;
    adanet_error *err = &job->error;
    struct rows out =
        rows_slice(jobs->out, first, MIN(ROWS_PER_JOB, jobs->columns.reader->block.rows - first));
    OWNED(free) uint32_t *held = NULL;
    struct rows images = room_for_pixels(encoder, &out, &held);
    SCOPED(buffer_free) struct buffer room = {0};
    if (!images.pixels)
        return fail_memory(err);
    for (size_t i = 0; i < out.count; i++) {
        struct image_data data;
        adanet_status status = image_fetch(&jobs->columns, first + i, &room, &data, err);
        if (status == ADANET_OK)
            status = encode_pixels(encoder, &data, images.pixels + i * images.pixel_words, err);
        TRY(image_blame(&jobs->columns, first + i, status, err));
        if (!data.bytes.text && job->blanks.count++ == 0)
            job->blanks.first_row = first + i;
        job->seen = image_extent(&data, job->seen);
    }
    return encoder->backbone ? encode_features(encoder, jobs->input, &images, &out, err)
                             : ADANET_OK;
}

static void run_job(void *context, size_t index, int thread)
{
    (void)thread;
    struct jobs *jobs = context;
    struct job *job = &jobs->each[index];
    job->seen = (struct pixel_range){INFINITY, -INFINITY};
    if (!halt_is_cancelled(&jobs->halt))
        job->status = encode_rows(jobs, index * ROWS_PER_JOB, job);
}

/* The usual slip is bytes in one place, and shares of 1 in the other. */
static adanet_status check_range(const struct binding *binding, struct pixel_range seen,
                                 adanet_error *err)
{
    struct pixel_range range = binding->encoder->pixel_range;
    bool are_shares = range.high >= 255 && seen.low >= 0 && seen.high > 0 && seen.high <= 1;
    if (!are_shares && seen.high <= range.high + 4 * (range.high - range.low))
        return ADANET_OK;
    return fail(err, ADANET_ERR_DATA,
                "%s: the pixels go up to %g, but the model takes %g for black and %g for white; "
                "scale them as in training",
                binding->reader->input.name, seen.high, range.low, range.high);
}

/* The columns in the file, which may have an image where training had pixels. */
static size_t find_columns(const struct binding *binding, const struct input_column *input,
                           int *positions)
{
    size_t count = 0;
    positions[count++] = binding->positions[input->column];
    if (reader_declared(binding->reader, *positions) == DECLARED_IMAGE)
        return count;
    for (int c = 0; c < binding->encoder->column_count; c++)
        if (binding->encoder->columns[c].role == ROLE_PIXEL)
            positions[count++] = binding->positions[c];
    return count;
}

adanet_status images_encode(const struct binding *binding, const struct input_column *input,
                            struct pool *pool, bool checks_range, const struct rows *out,
                            struct trouble *trouble, adanet_error *err)
{
    const struct reader *reader = binding->reader;
    size_t count = (reader->block.rows + ROWS_PER_JOB - 1) / ROWS_PER_JOB;
    OWNED(free) struct job *each = NEW(struct job, count);
    OWNED(free) int *positions = NEW(int, (size_t)binding->encoder->column_count);
    if (!each || !positions)
        return fail_memory(err);
    struct image_columns columns = {reader, positions, find_columns(binding, input, positions),
                                    binding->encoder->raw_image,
                                    &binding->conventions[input->column]};
    struct jobs jobs = {
        binding->encoder, input, columns, out, halt_for(reader->input.observer), each};
    pool_run_heeding(pool, &jobs.halt, count, run_job, &jobs);
    if (jobs.halt.cancelled)
        return fail(err, ADANET_CANCELLED, "stopped while reading %s", reader->input.name);

    struct pixel_range seen = {INFINITY, -INFINITY};
    *trouble = (struct trouble){0};
    for (const struct job *job = each; job < each + count; job++) {
        if (job->status != ADANET_OK)
            return fail(err, job->status, "%s", job->error.message);
        trouble->first_row = trouble->count ? trouble->first_row : job->blanks.first_row;
        trouble->count += job->blanks.count;
        seen = (struct pixel_range){MIN(seen.low, job->seen.low), MAX(seen.high, job->seen.high)};
    }
    return checks_range ? check_range(binding, seen, err) : ADANET_OK;
}

adanet_status image_encode_file(const struct encoder *encoder, const struct input_column *input,
                                const char *path, const struct rows *out, adanet_error *err)
{
    OWNED(free) uint32_t *held = NULL;
    struct rows image = room_for_pixels(encoder, out, &held);
    SCOPED(buffer_free) struct buffer room = {0};
    struct image_data data = {0};
    if (!image.pixels)
        return fail_memory(err);
    if (!path)
        return fail(err, ADANET_ERR_DATA, "input '%s' needs the path of an image as its text",
                    SHOWN(input));
    adanet_status status = read_file(path, &room, &data, err);
    if (status == ADANET_OK)
        status = encode_pixels(encoder, &data, image.pixels, err);
    if (status == ADANET_ERR_DATA)
        error_prefix(err, "cannot use %.600s", path);
    TRY(status);
    return encoder->backbone ? encode_features(encoder, input, &image, out, err) : ADANET_OK;
}
