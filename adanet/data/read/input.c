#include "adanet/data/read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "adanet/data/dataset.h"

enum { PROGRESS_BYTES = 1 << 22 };

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

bool table_can_be_read_again(const adanet_table *table)
{
    for (int i = 0; table->kind == TABLE_FILES && i < table->names.count; i++) {
        const char *path = table->names.items[i];
        struct stat status;
        if (is_standard_input(path) ||
            (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
            return false;
    }
    return true;
}

bool table_lists_images(const adanet_table *table)
{
    char head[8];
    const char *path = table->kind == TABLE_FILES ? table->names.items[0] : "-";
    return !is_standard_input(path) &&
           (path_is_directory(path) ||
            is_image_file((struct span){head, file_read_start(path, head, sizeof head)}));
}

struct input input_of(const adanet_table *table, int position, const adanet_observer *observer)
{
    const char *name = table->names.items[position];
    const char *path = table->kind == TABLE_FILES ? name : NULL;
    bool is_folder = path && !is_standard_input(path) && path_is_directory(path);
    return (struct input){.name = path && is_standard_input(path) ? "standard input" : name,
                          .path = is_folder ? NULL : path,
                          .is_folder = is_folder,
                          .bytes = table->bytes,
                          .position = position,
                          .file_count = table->names.count,
                          .observer = observer,
                          .descriptor = -1};
}

adanet_status input_poll(const struct input *input, adanet_error *err)
{
    if (observer_stops(input->observer))
        return fail(err, ADANET_CANCELLED, "stopped while reading %s", input->name);
    return ADANET_OK;
}

static adanet_status open_input(struct input *input, adanet_error *err)
{
    if (input->descriptor >= 0)
        return ADANET_OK;
    bool standard = is_standard_input(input->path);
    input->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(input->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return fail_errno(err, "read", input->name);
    if (S_ISDIR(status.st_mode))
        return fail(err, ADANET_ERR_IO, "%s is a directory; name the files in it", input->name);
    input->is_pipe = !S_ISREG(status.st_mode);
    input->stays_open = input->is_pipe || standard;
    input->size = (size_t)status.st_size;
    input->changed = input->is_kept ? input->changed : status.st_ctim;
    input->start = input->is_pipe ? 0 : lseek(input->descriptor, 0, SEEK_CUR);
    return ADANET_OK;
}

/* A pipe may stay silent for long, and the user must still be able to stop. */
static adanet_status wait_for_pipe(const struct input *input, adanet_error *err)
{
    struct pollfd pipe = {.fd = input->descriptor, .events = POLLIN};
    int ready = 0;
    do {
        TRY(input_poll(input, err));
        ready = poll(&pipe, 1, 100);
    } while (ready == 0 || (ready < 0 && errno == EINTR));
    return ADANET_OK;
}

static adanet_status read_some(struct input *input, size_t offset, void *out, size_t room,
                               size_t *size, adanet_error *err)
{
    ssize_t got = 0;
    do {
        if (input->is_pipe)
            TRY(wait_for_pipe(input, err));
        got = input->is_pipe ? read(input->descriptor, out, room)
                             : pread(input->descriptor, out, room, input->start + (off_t)offset);
    } while (got < 0 && (errno == EINTR || errno == EAGAIN));
    if (got < 0)
        return fail_errno(err, "read", input->name);
    *size = (size_t)got;
    return ADANET_OK;
}

/* Progress that memory ran out on is simply not told. */
static void tell_progress(const struct input *input, size_t bytes)
{
    if (!observer_wants_progress(input->observer))
        return;
    double own = input->is_pipe ? NAN : (double)bytes / (double)MAX(input->size, bytes);
    cJSON *event = cJSON_CreateObject();
    char *text = NULL;
    json_add_text(event, "event", "reading");
    json_add_text(event, "file", input->name);
    json_add_number(event, "bytes", (double)bytes);
    json_add_number(event, "fraction", (input->position + own) / input->file_count);
    if (json_finish(event, &text, NULL) == ADANET_OK)
        input->observer->on_progress(input->observer->context, text);
    free(text);
}

/* Every write moves the time of the last change of status, and no program can set that back. */
static adanet_status check_unchanged(const struct input *input, adanet_error *err)
{
    struct stat status;
    if (fstat(input->descriptor, &status) != 0)
        return fail_errno(err, "read", input->name);
    if (memcmp(&status.st_ctim, &input->changed, sizeof input->changed) != 0)
        return fail(err, ADANET_ERR_DATA, "%s changed while it was being read; try again",
                    input->name);
    return ADANET_OK;
}

adanet_status input_read(struct input *input, size_t offset, void *out, size_t room, size_t *size,
                         adanet_error *err)
{
    struct span held =
        input->path ? (struct span){input->head.data, input->head.size} : input->bytes;
    *size = offset < held.size ? MIN(room, held.size - offset) : 0;
    if (*size > 0)
        memcpy(out, held.text + offset, *size);
    if (*size > 0 || !input->path)
        return ADANET_OK;
    TRY(open_input(input, err));
    TRY(read_some(input, offset, out, room, size, err));
    if (*size == 0 && input->is_kept)
        TRY(check_unchanged(input, err));
    if ((offset + *size) / PROGRESS_BYTES > offset / PROGRESS_BYTES ||
        (offset == 0 && *size > 0 && input->position > 0))
        tell_progress(input, offset + *size);
    if (input->is_pipe && !input->is_last_pass)
        buffer_add(&input->head, out, *size);
    return input->head.failed ? fail_memory(err) : ADANET_OK;
}

static adanet_status copy_pipe(struct input *input, struct output *copy, adanet_error *err)
{
    char chunk[1 << 15];
    input->is_last_pass = true;
    for (size_t offset = 0, size = 1; size > 0; offset += size) {
        TRY(input_read(input, offset, chunk, sizeof chunk, &size, err));
        TRY(output_write(copy, chunk, size, err));
        input->size = offset;
    }
    return ADANET_OK;
}

adanet_status input_keep(struct input *input, adanet_error *err)
{
    if (input->path)
        TRY(open_input(input, err));
    input->is_kept = !input->is_pipe;
    if (!input->is_pipe)
        return ADANET_OK;
    const char *folder = secure_getenv("TMPDIR");
    struct output copy = {0};
    TRY(path_join(copy.path, folder && *folder ? folder : "/tmp", "adanet-XXXXXX", err));
    copy.descriptor = mkostemp(copy.path, O_CLOEXEC);
    if (copy.descriptor < 0)
        return fail_errno(err, "keep a copy of the piped table in", copy.path);
    (void)unlink(copy.path);
    adanet_status status = copy_pipe(input, &copy, err);
    input_close(input);
    input->descriptor = copy.descriptor;
    input->is_pipe = false;
    return status;
}

void input_rest(struct input *input)
{
    if (!input->stays_open)
        input_close(input);
}

void input_close(struct input *input)
{
    if (input->descriptor >= 0)
        (void)close(input->descriptor);
    input->descriptor = -1;
    buffer_free(&input->head);
}
