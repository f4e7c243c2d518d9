/* Messages between ranks, as archives. All ranks run one build, so raw structs will do. */
#include <stdlib.h>

#include "adanet/base/json/parse.h"
#include "search/placement/private.h"

adanet_status letter_send(struct placement *placement, struct letter *letter, adanet_status status,
                          adanet_error *err)
{
    if (status != ADANET_OK) {
        letter_free(letter);
        return status;
    }
    struct message message = {letter->rank, (int)letter->kind, letter->archive.bytes};
    return cluster_send(placement->cluster, message, err);
}

adanet_status letter_receive(struct placement *placement, int kind, bool wait, struct letter *out,
                             adanet_error *err)
{
    struct message message;
    adanet_status status = cluster_receive(placement->cluster, kind, wait, &message, err);
    *out = (struct letter){
        (enum letter_kind)message.tag, message.rank, {.restoring = true, .bytes = message.bytes}};
    return status;
}

void letter_free(struct letter *letter)
{
    buffer_free(&letter->archive.bytes);
}

adanet_status letter_add_json(struct letter *letter, cJSON *json, adanet_error *err)
{
    char *text;
    TRY(json_finish(json, &text, err));
    buffer_add_text(&letter->archive.bytes, text);
    free(text);
    return ADANET_OK;
}

adanet_status letter_read_json(const struct letter *letter, cJSON **out, adanet_error *err)
{
    const struct archive *archive = &letter->archive;
    return json_parse(archive->bytes.data + archive->position,
                      archive->bytes.size - archive->position, "a message from rank 0",
                      ADANET_ERR_DATA, out, err);
}
