#include "adanet/base/storage/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "adanet/base/memory.h"

#define TEMPORARY_MARK ".partial-"

/* A temporary file's name starts with that of its destination, cut to leave room for the rest. */
static int stem_length(const char *name)
{
    enum { LONGEST_STEM = 100 };
    size_t length = strnlen(name, LONGEST_STEM);
    while (length > 0 && (name[length] & 0xC0) == 0x80)
        length--;
    return (int)length;
}

bool output_is_temporary(const char *name, const char *path)
{
    size_t stem = (size_t)stem_length(path_name(path));
    int end = 0;
    if (strncmp(name, path_name(path), stem) != 0)
        return false;
    (void)sscanf(name + stem, TEMPORARY_MARK "%*[0-9]-%*[0-9]%n", &end);
    return end > 0 && name[stem + (size_t)end] == '\0';
}

/* Sets errno on failure. */
static bool open_temporary(struct output *output, mode_t mode)
{
    const char *name = path_name(output->path);
    int kept = (int)(name - output->path) + stem_length(name);
    errno = EEXIST;
    for (int attempt = 0; output->descriptor < 0 && errno == EEXIST; attempt++) {
        if (snprintf(output->temporary, PATH_MAX, "%.*s" TEMPORARY_MARK "%ld-%d", kept,
                     output->path, (long)getpid(), attempt) < PATH_MAX)
            output->descriptor =
                open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        else
            errno = ENAMETOOLONG;
    }
    if (output->descriptor < 0)
        output->temporary[0] = '\0';
    return output->descriptor >= 0;
}

static bool open_nameless(struct output *output)
{
    FILE *file = tmpfile();
    if (!file)
        return false;
    output->descriptor = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    (void)fclose(file);
    return output->descriptor >= 0;
}

/* Gives the temporary file the old one's owner and mode, and tells whether it can then take that
 * one's place unnoticed: with no link parted, and no ACL or other attribute lost. */
static bool can_stand_in(int temporary, int existing, const struct stat *old)
{
    struct stat own;
    bool owned = fchown(temporary, old->st_uid, old->st_gid) == 0;
    bool alike = fchmod(temporary, old->st_mode & 07777) == 0 && owned;
    return alike && old->st_nlink == 1 && fstat(temporary, &own) == 0 &&
           own.st_dev == old->st_dev &&
           flistxattr(existing, NULL, 0) == flistxattr(temporary, NULL, 0);
}

static adanet_status open_path(struct output *output, const char *path, bool atomic,
                               adanet_error *err)
{
    /* The kernel says what may be written, as it does to the shell. */
    struct stat old;
    int existing = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (existing < 0 && errno != ENOENT)
        return fail_errno(err, "write", path);
    if (existing >= 0 && (fstat(existing, &old) != 0 || !S_ISREG(old.st_mode))) {
        output->descriptor = existing;
        return path_copy(output->path, path, err);
    }

    output->staged = true;
    if (existing < 0)
        return open_temporary(output, 0666) ? ADANET_OK : fail_errno(err, "write", path);
    bool beside = open_temporary(output, 0600);
    bool folder_is_closed = !beside && (errno == EACCES || errno == EPERM || errno == EROFS);
    if (!beside && (atomic || !folder_is_closed || !open_nameless(output))) {
        adanet_status status = fail_errno(err, "write", path);
        close(existing);
        return status;
    }
    if (beside && (can_stand_in(output->descriptor, existing, &old) || atomic))
        close(existing);
    else
        output->existing = existing;
    return ADANET_OK;
}

static adanet_status open_output(struct output *output, const char *path, bool atomic,
                                 adanet_error *err)
{
    *output = (struct output){.descriptor = -1, .existing = -1};
    bool is_dash = strcmp(path, "-") == 0;
    TRY(path_follow(output->path, path, err));
    int inherited = is_dash ? STDOUT_FILENO : path_descriptor(output->path);
    if (inherited < 0)
        return open_path(output, path, atomic, err);
    TRY(path_copy(output->path, inherited == STDOUT_FILENO ? "standard output" : path, err));
    output->descriptor = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
    return output->descriptor < 0 ? fail_errno(err, "write", output->path) : ADANET_OK;
}

adanet_status output_open(struct output *output, const char *path, adanet_error *err)
{
    return open_output(output, path, false, err);
}

adanet_status output_open_atomic(struct output *output, const char *path, adanet_error *err)
{
    return open_output(output, path, true, err);
}

static bool write_all(int descriptor, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno != EINTR)
            return false;
        bytes += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return true;
}

adanet_status output_write(struct output *output, const void *bytes, size_t size, adanet_error *err)
{
    return write_all(output->descriptor, bytes, size) ? ADANET_OK
                                                      : fail_errno(err, "write", output->path);
}

adanet_status output_sync(struct output *output, adanet_error *err)
{
    if (output->staged && output->existing < 0 && fsync(output->descriptor) != 0)
        return fail_errno(err, "write", output->path);
    return ADANET_OK;
}

/* Copies the bytes from `start` to `end`, or to the file's end, to the same place. */
static bool copy_range(int from, int to, off_t start, off_t end)
{
    char block[1 << 14];
    if (lseek(to, start, SEEK_SET) < 0)
        return false;
    for (ssize_t got = 1; start < end && got > 0; start += got) {
        got = pread(from, block, (size_t)MIN((off_t)sizeof block, end - start), start);
        if (got < 0 || !write_all(to, block, (size_t)got))
            return false;
    }
    return true;
}

/* What lengthens the file goes first, so that a lack of room shows while the old bytes are whole.
 */
static bool copy_into(int from, int to)
{
    off_t size = lseek(from, 0, SEEK_END), old_size = lseek(to, 0, SEEK_END);
    if (!copy_range(from, to, old_size, size) || fsync(to) != 0) {
        int cause = errno;
        if (ftruncate(to, old_size) == 0)
            errno = cause;
        return false;
    }
    return copy_range(from, to, 0, MIN(size, old_size)) && ftruncate(to, size) == 0 &&
           fsync(to) == 0;
}

static bool commit(struct output *output)
{
    if (output->existing < 0 && rename(output->temporary, output->path) == 0) {
        output->temporary[0] = '\0';
        return path_sync(output->path);
    }
    if (output->existing < 0 && errno == EBUSY) /* a file that is mounted, as in a container */
        output->existing = open(output->path, O_WRONLY | O_CLOEXEC);
    return output->existing >= 0 && copy_into(output->descriptor, output->existing);
}

adanet_status output_close(struct output *output, adanet_status status, adanet_error *err)
{
    if (output->descriptor < 0)
        return status;
    if (status == ADANET_OK)
        status = output_sync(output, err);
    if (status == ADANET_OK && output->staged && !commit(output))
        status = fail_errno(err, "write", output->path);
    if (close(output->descriptor) != 0 && status == ADANET_OK)
        status = fail_errno(err, "write", output->path);
    output->descriptor = -1;
    if (output->existing >= 0)
        close(output->existing);
    if (output->temporary[0])
        unlink(output->temporary);
    return status;
}

adanet_status file_write(const char *path, const struct buffer *contents, adanet_error *err)
{
    if (contents->failed)
        return fail_memory(err);
    struct output output;
    TRY(output_open(&output, path, err));
    return output_close(&output, output_write(&output, contents->data, contents->size, err), err);
}

adanet_status file_create(const char *path, const struct buffer *contents, adanet_error *err)
{
    if (contents->failed)
        return fail_memory(err);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_errno(err, "write", path);
    bool written = write_all(descriptor, contents->data, contents->size) &&
                   fsync(descriptor) == 0 && path_sync(path);
    adanet_status status = written ? ADANET_OK : fail_errno(err, "write", path);
    close(descriptor);
    if (!written)
        unlink(path);
    return status;
}

adanet_status file_copy(const char *from, const char *to, adanet_error *err)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return fail_errno(err, "read", from);
    struct output output;
    adanet_status status = output_open(&output, to, err);
    if (status == ADANET_OK && !copy_range(source, output.descriptor, 0, INT64_MAX))
        status = fail_errno(err, "write", to);
    close(source);
    return output_close(&output, status, err);
}
