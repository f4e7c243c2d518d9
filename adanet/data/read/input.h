/* The raw bytes of a file, a pipe or a piece of memory, to be read more than once. */
#pragma once

#include <sys/stat.h>

#include "adanet/base/text.h"
#include "adanet/data/table.h"

struct input {
    const char *name; /* for messages */
    const char *path; /* NULL for memory */
    struct span bytes;
    int position, file_count; /* in its table */
    const adanet_observer *observer;
    int descriptor;    /* -1 while closed */
    bool is_folder;    /* which has no path, and no bytes */
    bool is_pipe;      /* it cannot go back, so `head` keeps what was read... */
    bool is_last_pass; /* ...until this is set */
    bool stays_open;   /* it cannot be opened again by name */
    bool is_kept;      /* it must stay as it was at `changed` */
    struct timespec changed;
    size_t size; /* of a file */
    off_t start; /* where standard input stood */
    struct buffer head;
};

struct input input_of(const adanet_table *table, int position, const adanet_observer *observer);

/* Whether the table is folders of images, or image files. */
bool table_lists_images(const adanet_table *table);

/* Reads up to `room` bytes at `offset`, and tells of progress. A size of 0 is the end. */
adanet_status input_read(struct input *input, size_t offset, void *out, size_t room, size_t *size,
                         adanet_error *err);

/* Readies it for many passes: a pipe is copied to a temporary file that has no name, and a file
 * that changes from here on is refused. */
adanet_status input_keep(struct input *input, adanet_error *err);

/* Gives up the descriptor until the next read, so that a table may have thousands of files. */
void input_rest(struct input *input);
void input_close(struct input *input);

/* ADANET_CANCELLED if the observer asks to stop. */
adanet_status input_poll(const struct input *input, adanet_error *err);
