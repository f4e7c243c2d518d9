/* Messages between ranks, as archives. All ranks run one build, so raw structs will do. */
#pragma once

#include "adanet/base/json.h"
#include "adanet/base/storage/archive.h"
#include "adanet/cluster/cluster.h"

enum message_kind {
    /* From rank 0. */
    MESSAGE_WELCOME,
    MESSAGE_MEMBER,
    MESSAGE_ITERATION,
    MESSAGE_STAGE,
    MESSAGE_GRANT, /* a bundle to train, or none */
    MESSAGE_ROUND,
    MESSAGE_SLICE,
    MESSAGE_GATHER,
    MESSAGE_IMPORTANCE_REQUEST, /* a share of the columns' importance */
    /* From a worker. */
    MESSAGE_HELLO,
    MESSAGE_READY,
    MESSAGE_CLAIM,  /* a thread has come free */
    MESSAGE_REPORT, /* of one bundle */
    MESSAGE_DONE,   /* with a round, slice or gathering */
    MESSAGE_IMPORTANCE_SHARE,
};

/* One function lists a message's parts, for its writer and its reader. */
struct rank_message {
    enum message_kind kind;
    int rank; /* at the other end */
    struct archive archive;
};

/* Sends a message, unless `status`, that of writing it, is a failure. Either way it is released. */
adanet_status message_send(struct cluster *cluster, struct rank_message *message,
                           adanet_status status, adanet_error *err);

/* `kind` may be ANY_TAG. Without `wait` there may be no message, and then its rank is -1. */
adanet_status message_receive(struct cluster *cluster, int kind, bool wait,
                              struct rank_message *out, adanet_error *err);
void message_free(struct rank_message *message);

/* These two end a message with JSON, and read that back. The first takes over the tree. */
adanet_status message_add_json(struct rank_message *message, cJSON *json, adanet_error *err);
adanet_status message_read_json(const struct rank_message *message, cJSON **out, adanet_error *err);
