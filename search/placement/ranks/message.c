#include "search/placement/ranks/message.h"

#include <stdlib.h>

#include "adanet/base/json/parse.h"

adanet_status message_send(struct cluster *cluster, struct rank_message *message,
                           adanet_status status, adanet_error *err)
{
    if (status != ADANET_OK) {
        message_free(message);
        return status;
    }
    struct message raw = {message->rank, (int)message->kind, message->archive.bytes};
    return cluster_send(cluster, raw, err);
}

adanet_status message_receive(struct cluster *cluster, int kind, bool wait,
                              struct rank_message *out, adanet_error *err)
{
    struct message raw;
    adanet_status status = cluster_receive(cluster, kind, wait, &raw, err);
    *out = (struct rank_message){
        (enum message_kind)raw.tag, raw.rank, {.restoring = true, .bytes = raw.bytes}};
    return status;
}

void message_free(struct rank_message *message)
{
    buffer_free(&message->archive.bytes);
}

adanet_status message_add_json(struct rank_message *message, cJSON *json, adanet_error *err)
{
    char *text;
    TRY(json_finish(json, &text, err));
    buffer_add_text(&message->archive.bytes, text);
    free(text);
    return ADANET_OK;
}

adanet_status message_read_json(const struct rank_message *message, cJSON **out, adanet_error *err)
{
    const struct archive *archive = &message->archive;
    return json_parse(archive->bytes.data + archive->position,
                      archive->bytes.size - archive->position, "a message from rank 0",
                      ADANET_ERR_DATA, out, err);
}
