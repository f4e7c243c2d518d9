/* The messages that are on their way between this rank and others. Nothing here waits or locks. */
#pragma once

#include "adanet/base/text.h"

enum { ANY_TAG = -1 };

struct message {
    int rank, tag;
    struct buffer bytes;
};

struct mailbox {
    const struct mpi_module *mpi;
    struct wire *wire;
    struct delivery *arriving, *arrived, *outgoing; /* each oldest first */
};

/* Starts to send to the ranks from `first` up to `end`. Takes over the bytes, even on failure. */
adanet_status mailbox_send(struct mailbox *mailbox, struct message message, int first, int end,
                           adanet_error *err);

/* Takes in everything that comes, so that two ranks that send at once never wait for each other.
 * Zeroes `silences[rank]` as soon as a message from that rank begins to arrive. */
adanet_status mailbox_advance(struct mailbox *mailbox, int *silences, adanet_error *err);

/* Gives the oldest message that has arrived with this tag, if there is one. */
bool mailbox_take(struct mailbox *mailbox, int tag, struct message *out);

void mailbox_clear(struct mailbox *mailbox);
