#include "search/placement/ranks/handshake.h"

#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/compute/cpu/cpu.h"
#include "search/placement/ranks/message.h"

struct hello {
    uint64_t build; /* first in every release */
    uint64_t cores; /* the machine, and where on it this rank may run */
    char isa[16];
};

struct ready {
    uint64_t table;
    int threads;
    char processor[256]; /* the instruction set, or the model of GPU */
};

/* ---- Meeting ---- */

/* Hashes the ELF notes of the file that holds this code, which include its build ID. */
static int hash_own_notes(struct dl_phdr_info *file, size_t size, void *hash)
{
    (void)size;
    const ElfW(Phdr) *first = file->dlpi_phdr, *end = first + file->dlpi_phnum;
    uintptr_t code = (uintptr_t)hash_own_notes - file->dlpi_addr;
    bool is_own = false;
    for (const ElfW(Phdr) *part = first; part < end; part++)
        is_own |= part->p_type == PT_LOAD && code - part->p_vaddr < part->p_memsz;
    for (const ElfW(Phdr) *part = first; is_own && part < end; part++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        const void *notes = (const void *)(file->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_NOTE)
            *(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, notes, part->p_memsz);
    }
    return is_own;
}

static adanet_status introduce(struct hello *hello, adanet_error *err)
{
    const struct isa *isa = NULL;
    TRY(isa_choose(NULL, &isa, err));
    char host[HOST_NAME_MAX + 1] = "";
    cpu_set_t cores = {0};
    (void)gethostname(host, sizeof host - 1);
    (void)sched_getaffinity(0, sizeof cores, &cores);
    *hello = (struct hello){.build = random_key(0, ADANET_VERSION),
                            .cores = hash_bytes(random_key(0, host), &cores, sizeof cores)};
    dl_iterate_phdr(hash_own_notes, &hello->build);
    (void)snprintf(hello->isa, sizeof hello->isa, "%s", isa->name);
    return ADANET_OK;
}

static adanet_status hear_hellos(struct cluster *cluster, struct hello *hellos, adanet_error *err)
{
    TRY(introduce(hellos, err));
    for (int heard = 0; heard < cluster_size(cluster) - 1; heard++) {
        struct rank_message message;
        TRY(message_receive(cluster, MESSAGE_HELLO, true, &message, err));
        ARCHIVE(&message.archive, &hellos[message.rank], 1);
        message_free(&message);
        if (hellos[message.rank].build != hellos->build)
            return fail(err, ADANET_ERR_USAGE,
                        "rank %d runs another build of adanet than rank 0; install the same files "
                        "on every machine",
                        message.rank);
    }
    return ADANET_OK;
}

static struct rank_terms terms_for(const struct hello *hellos, int count, int rank)
{
    struct rank_terms terms = {0};
    const char *isa = hellos->isa;
    for (int other = 0; other < count; other++) {
        terms.neighbours += hellos[other].cores == hellos[rank].cores;
        isa = isa_lesser(isa, hellos[other].isa);
    }
    (void)snprintf(terms.isa, sizeof terms.isa, "%s", isa);
    return terms;
}

static adanet_status welcome(struct cluster *cluster, const struct config *config,
                             const cJSON *encoder, struct rank_terms *terms, adanet_error *err)
{
    cluster_set_timeout(cluster, config->run.rank_timeout);
    OWNED(free) struct hello *hellos = NEW(struct hello, (size_t)cluster_size(cluster));
    TRY(hellos ? hear_hellos(cluster, hellos, err) : fail_memory(err));
    for (int rank = cluster_size(cluster) - 1; rank > 0; rank--) {
        struct rank_message message = {MESSAGE_WELCOME, .rank = rank};
        *terms = terms_for(hellos, cluster_size(cluster), rank);
        ARCHIVE(&message.archive, terms, 1);
        cJSON *setup = cJSON_CreateObject();
        json_add_copy(setup, "config", config->source);
        if (encoder)
            json_add_copy(setup, "encoder", encoder);
        TRY(message_send(cluster, &message, message_add_json(&message, setup, err), err));
    }
    *terms = terms_for(hellos, cluster_size(cluster), 0);
    return cluster_flush(cluster, err);
}

static adanet_status be_welcomed(struct cluster *cluster, struct config *config, cJSON **encoder,
                                 struct rank_terms *terms, adanet_error *err)
{
    struct hello hello;
    TRY(introduce(&hello, err));
    struct rank_message message = {.kind = MESSAGE_HELLO};
    ARCHIVE(&message.archive, &hello, 1);
    TRY(message_send(cluster, &message, ADANET_OK, err));

    SCOPED(message_free) struct rank_message reply = {0};
    OWNED(cJSON_Delete) cJSON *setup = NULL;
    TRY(message_receive(cluster, MESSAGE_WELCOME, true, &reply, err));
    ARCHIVE(&reply.archive, terms, 1);
    TRY(message_read_json(&reply, &setup, err));
    *encoder = cJSON_DetachItemFromObjectCaseSensitive(setup, "encoder");
    TRY(config_read(cJSON_DetachItemFromObjectCaseSensitive(setup, "config"), config, err));
    cluster_set_timeout(cluster, config->run.rank_timeout);
    return ADANET_OK;
}

adanet_status handshake_meet(struct cluster *cluster, struct config *config, cJSON **encoder,
                             struct rank_terms *terms, adanet_error *err)
{
    return cluster_rank(cluster) > 0 ? be_welcomed(cluster, config, encoder, terms, err)
                                     : welcome(cluster, config, *encoder, terms, err);
}

/* ---- Comparing ---- */

static adanet_status compare(struct placement *placement, int rank, const struct ready *theirs,
                             const struct ready *own, adanet_error *err)
{
    placement->ranks[rank].threads = theirs->threads;
    if (theirs->table != own->table)
        return fail(err, ADANET_ERR_DATA,
                    "rank %d read other data than rank 0; give every machine the same files", rank);
    if (strcmp(theirs->processor, own->processor) == 0)
        return ADANET_OK;
    /* Replicas that round differently would drift apart, and stop at different steps. */
    if (replicates(placement))
        return fail(err, ADANET_ERR_USAGE,
                    "replicate needs GPUs of one model, but rank %d has %s and rank 0 has %s", rank,
                    theirs->processor, own->processor);
    observer_tell(placement->problem->observer, ADANET_WARNING,
                  "rank %d has %s and rank 0 has %s, so the model's last bits will not repeat",
                  rank, theirs->processor, own->processor);
    return ADANET_OK;
}

adanet_status handshake_compare(struct placement *placement, adanet_error *err)
{
    const struct problem *problem = placement->problem;
    struct ready own = {problem->dataset->fingerprint, .threads = pool_threads(problem->pool)};
    (void)snprintf(own.processor, sizeof own.processor, "%s", device_isa(placement->devices[0]));
    struct rank_message message = {.kind = MESSAGE_READY};
    if (own_rank(placement) > 0) {
        ARCHIVE(&message.archive, &own, 1);
        return message_send(placement->cluster, &message, ADANET_OK, err);
    }

    placement->ranks = NEW(struct rank, (size_t)cluster_size(placement->cluster));
    if (!placement->ranks)
        return fail_memory(err);
    int threads = placement->ranks->threads = own.threads;
    for (int heard = 0; heard < worker_count(placement); heard++) {
        struct ready theirs = {0};
        TRY(message_receive(placement->cluster, MESSAGE_READY, true, &message, err));
        ARCHIVE(&message.archive, &theirs, 1);
        message_free(&message);
        TRY(compare(placement, message.rank, &theirs, &own, err));
        threads += theirs.threads;
    }
    observer_tell(problem->observer, ADANET_NOTE, "%d ranks train on %s, with %d threads in all",
                  cluster_size(placement->cluster), own.processor, threads);
    return ADANET_OK;
}
