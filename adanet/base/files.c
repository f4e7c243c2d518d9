#include "adanet/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/memory.h"

#define TEMPORARY_MARK ".partial-"

static adanet_status read_all(int descriptor, const char *path, struct buffer *out,
                              adanet_error *err)
{
    struct stat about;
    size_t expected = fstat(descriptor, &about) == 0 ? (size_t)about.st_size : 0;
    for (;;) {
        if (!RESERVE(out->data, out->capacity, out->size + expected + 4096))
            return fail(err, ADANET_ERR_NOMEM, "cannot read %s: out of memory", path);
        ssize_t got = read(descriptor, out->data + out->size, out->capacity - out->size - 1);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(err, "read", path);
        out->size += (size_t)got;
        out->data[out->size] = '\0';
        if (got == 0)
            return ADANET_OK;
        expected = 0;
    }
}

adanet_status file_read(const char *path, struct buffer *out, adanet_error *err)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(err, "open", path);
    adanet_status status = read_all(descriptor, path, out, err);
    close(descriptor);
    return status;
}

static adanet_status path_copy(char out[PATH_MAX], const char *path, adanet_error *err)
{
    if (snprintf(out, PATH_MAX, "%s", path) >= PATH_MAX)
        return fail(err, ADANET_ERR_IO, "the path %.60s... is too long", path);
    return ADANET_OK;
}

static adanet_status open_temporary(struct output *output, adanet_error *err)
{
    for (int attempt = 0;; attempt++) {
        if (snprintf(output->temporary, PATH_MAX, "%s" TEMPORARY_MARK "%ld-%d", output->path,
                     (long)getpid(), attempt) >= PATH_MAX)
            return fail(err, ADANET_ERR_IO, "the path %.60s... is too long", output->path);
        output->descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->descriptor >= 0)
            return ADANET_OK;
        if (errno != EEXIST)
            return fail_errno(err, "write", output->path);
    }
}

adanet_status output_open(struct output *output, const char *path, adanet_error *err)
{
    output->descriptor = -1;
    output->temporary[0] = '\0';
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        TRY(path_copy(output->path, "standard output", err));
        output->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else {
        struct stat about;
        bool exists = stat(path, &about) == 0, linked = false;
        if (exists && S_ISREG(about.st_mode)) {
            /* Replace the file that a link points to, and keep the link. */
            struct stat own;
            linked = lstat(path, &own) == 0 && S_ISLNK(own.st_mode) && realpath(path, output->path);
        }
        if (!linked)
            TRY(path_copy(output->path, path, err));
        if (!exists || S_ISREG(about.st_mode)) {
            TRY(open_temporary(output, err));
            if (exists)
                (void)fchmod(output->descriptor, about.st_mode & 0777);
            return ADANET_OK;
        }
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    }
    return output->descriptor < 0 ? fail_errno(err, "write", output->path) : ADANET_OK;
}

adanet_status output_write(struct output *output, const void *bytes, size_t size, adanet_error *err)
{
    for (const char *next = bytes; size > 0;) {
        ssize_t written = write(output->descriptor, next, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return fail_errno(err, "write", output->path);
        next += written;
        size -= (size_t)written;
    }
    return ADANET_OK;
}

adanet_status output_close(struct output *output, adanet_status status, adanet_error *err)
{
    if (output->descriptor < 0)
        return status;
    bool renamed = output->temporary[0] != '\0';
    if (status == ADANET_OK && renamed && fsync(output->descriptor) != 0)
        status = fail_errno(err, "write", output->path);
    if (close(output->descriptor) != 0 && status == ADANET_OK)
        status = fail_errno(err, "write", output->path);
    output->descriptor = -1;
    if (status == ADANET_OK && renamed && rename(output->temporary, output->path) != 0)
        status = fail_errno(err, "write", output->path);
    if (status != ADANET_OK && renamed)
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

void file_remove_leftovers(const char *path)
{
    char folder[PATH_MAX], prefix[PATH_MAX];
    if (path_copy(folder, path, NULL) != ADANET_OK)
        return;
    const char *slash = strrchr(path, '/');
    (void)snprintf(prefix, sizeof prefix, "%s" TEMPORARY_MARK, slash ? slash + 1 : path);

    DIR *directory = opendir(dirname(folder));
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            unlinkat(dirfd(directory), entry->d_name, 0);
    }
    closedir(directory);
}

adanet_status path_join(char out[PATH_MAX], const char *directory, const char *name,
                        adanet_error *err)
{
    size_t length = strlen(directory);
    const char *slash = length == 0 || directory[length - 1] == '/' ? "" : "/";
    if (snprintf(out, PATH_MAX, "%s%s%s", directory, slash, name) >= PATH_MAX)
        return fail(err, ADANET_ERR_IO, "the path %.60s... is too long", directory);
    return ADANET_OK;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_directory(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

adanet_status directory_make(const char *path, adanet_error *err)
{
    char part[PATH_MAX];
    TRY(path_copy(part, path, err));
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        part[end] = '\0';
        if (mkdir(part, 0777) != 0) {
            int code = errno;
            if (!path_is_directory(part)) {
                errno = code == EEXIST ? ENOTDIR : code;
                return fail_errno(err, "make the directory", path);
            }
        }
        part[end] = path[end];
    }
    return ADANET_OK;
}
