#include "adanet/cluster/mailbox.h"

#include <stdlib.h>

#include "adanet/base/memory.h"
#include "adanet/cluster/mpi_module.h"

/* A message coming in, or going out to `open` ranks. */
struct delivery {
    struct delivery *next;
    struct message message;
    int open;
    struct transfer transfers[];
};

static struct delivery *delivery_new(struct message message, int transfers)
{
    struct delivery *delivery =
        message.bytes.failed
            ? NULL
            : memory_new(1, sizeof *delivery + (size_t)transfers * sizeof(struct transfer));
    if (delivery)
        delivery->message = message;
    else
        buffer_free(&message.bytes);
    return delivery;
}

static void append(struct delivery **list, struct delivery *delivery)
{
    while (*list)
        list = &(*list)->next;
    delivery->next = NULL;
    *list = delivery;
}

static void drop_first(struct delivery **list)
{
    struct delivery *delivery = *list;
    *list = delivery->next;
    buffer_free(&delivery->message.bytes);
    free(delivery);
}

adanet_status mailbox_send(struct mailbox *mailbox, struct message message, int first, int end,
                           adanet_error *err)
{
    struct delivery *delivery = delivery_new(message, end - first);
    if (!delivery)
        return fail_memory(err);
    append(&mailbox->outgoing, delivery);
    for (int rank = first; rank < end; rank++, delivery->open++)
        TRY(mailbox->mpi->send(mailbox->wire,
                               (struct envelope){rank, message.tag, message.bytes.size},
                               message.bytes.data, &delivery->transfers[delivery->open], err));
    return ADANET_OK;
}

static adanet_status follow_up(const struct mailbox *mailbox, struct delivery *delivery,
                               adanet_error *err)
{
    for (bool done = true; done && delivery->open > 0; delivery->open -= done)
        TRY(mailbox->mpi->test(&delivery->transfers[delivery->open - 1], &done, err));
    return ADANET_OK;
}

static adanet_status start_receipts(struct mailbox *mailbox, int *silences, adanet_error *err)
{
    for (;;) {
        bool found = false;
        struct envelope from;
        TRY(mailbox->mpi->probe(mailbox->wire, &found, &from, err));
        if (!found)
            return ADANET_OK;
        silences[from.rank] = 0;
        struct buffer bytes = {NEW(char, from.size + 1), from.size, .capacity = from.size + 1};
        bytes.failed = !bytes.data;
        struct delivery *delivery = delivery_new((struct message){from.rank, from.tag, bytes}, 1);
        if (!delivery)
            return fail_memory(err);
        append(&mailbox->arriving, delivery);
        TRY(mailbox->mpi->receive(mailbox->wire, from, bytes.data, delivery->transfers, err));
        delivery->open = 1;
    }
}

adanet_status mailbox_advance(struct mailbox *mailbox, int *silences, adanet_error *err)
{
    TRY(start_receipts(mailbox, silences, err));
    for (struct delivery *delivery; (delivery = mailbox->arriving);) {
        TRY(follow_up(mailbox, delivery, err));
        if (delivery->open > 0)
            break;
        mailbox->arriving = delivery->next;
        append(&mailbox->arrived, delivery);
    }
    while (mailbox->outgoing) {
        TRY(follow_up(mailbox, mailbox->outgoing, err));
        if (mailbox->outgoing->open > 0)
            break;
        drop_first(&mailbox->outgoing);
    }
    return ADANET_OK;
}

bool mailbox_take(struct mailbox *mailbox, int tag, struct message *out)
{
    struct delivery **link = &mailbox->arrived;
    while (*link && tag != ANY_TAG && (*link)->message.tag != tag)
        link = &(*link)->next;
    if (!*link)
        return false;
    *out = (*link)->message;
    (*link)->message.bytes = (struct buffer){0};
    drop_first(link);
    return true;
}

void mailbox_clear(struct mailbox *mailbox)
{
    struct delivery **lists[] = {&mailbox->arriving, &mailbox->arrived, &mailbox->outgoing};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        while (*lists[i])
            drop_first(lists[i]);
    }
}
