/* What the ranks settle before they train: one build, config, instruction set and table. */
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/compute/cpu/cpu.h"
#include "search/placement/private.h"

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

/* The notes of the file that holds this code have the linker's hash of it. */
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

static adanet_status hear_hellos(struct placement *placement, struct hello *hellos,
                                 adanet_error *err)
{
    TRY(introduce(hellos, err));
    for (int heard = 0; heard < worker_count(placement); heard++) {
        struct letter letter;
        TRY(letter_receive(placement, LETTER_HELLO, true, &letter, err));
        ARCHIVE(&letter.archive, &hellos[letter.rank], 1);
        letter_free(&letter);
        if (hellos[letter.rank].build != hellos->build)
            return fail(err, ADANET_ERR_USAGE,
                        "rank %d runs another build of adanet than rank 0; install the same files "
                        "on every machine",
                        letter.rank);
    }
    return ADANET_OK;
}

static struct terms terms_for(const struct hello *hellos, int count, int rank)
{
    struct terms terms = {0};
    const char *isa = hellos->isa;
    for (int other = 0; other < count; other++) {
        terms.neighbours += hellos[other].cores == hellos[rank].cores;
        isa = isa_lesser(isa, hellos[other].isa);
    }
    (void)snprintf(terms.isa, sizeof terms.isa, "%s", isa);
    return terms;
}

static adanet_status welcome(struct placement *placement, struct hello *hellos, struct terms *terms,
                             adanet_error *err)
{
    TRY(hear_hellos(placement, hellos, err));
    for (int rank = worker_count(placement); rank > 0; rank--) {
        struct letter letter = {LETTER_WELCOME, .rank = rank};
        *terms = terms_for(hellos, cluster_size(placement->cluster), rank);
        ARCHIVE(&letter.archive, terms, 1);
        cJSON *setup = cJSON_CreateObject();
        json_add_copy(setup, "config", placement->search->config.source);
        if (placement->search->first_encoder)
            json_add_copy(setup, "encoder", placement->search->first_encoder);
        TRY(letter_send(placement, &letter, letter_add_json(&letter, setup, err), err));
    }
    *terms = terms_for(hellos, cluster_size(placement->cluster), 0);
    return cluster_flush(placement->cluster, err);
}

static adanet_status be_welcomed(struct placement *placement, struct terms *terms,
                                 adanet_error *err)
{
    struct hello hello;
    TRY(introduce(&hello, err));
    struct letter letter = {.kind = LETTER_HELLO};
    ARCHIVE(&letter.archive, &hello, 1);
    TRY(letter_send(placement, &letter, ADANET_OK, err));

    TRY(letter_receive(placement, LETTER_WELCOME, true, &letter, err));
    ARCHIVE(&letter.archive, terms, 1);
    cJSON *setup;
    adanet_status status = letter_read_json(&letter, &setup, err);
    letter_free(&letter);
    TRY(status);
    cJSON *config = cJSON_DetachItemFromObjectCaseSensitive(setup, "config");
    placement->search->first_encoder = cJSON_DetachItemFromObjectCaseSensitive(setup, "encoder");
    cJSON_Delete(setup);
    TRY(config_read(config, &placement->search->config, err));
    cluster_set_timeout(placement->cluster, placement->search->config.run.rank_timeout);
    return ADANET_OK;
}

adanet_status ranks_meet(struct placement *placement, struct terms *terms, adanet_error *err)
{
    if (own_rank(placement) > 0)
        return be_welcomed(placement, terms, err);
    cluster_set_timeout(placement->cluster, placement->search->config.run.rank_timeout);
    struct hello *hellos = NEW(struct hello, (size_t)cluster_size(placement->cluster));
    adanet_status status = hellos ? welcome(placement, hellos, terms, err) : fail_memory(err);
    free(hellos);
    return status;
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
    observer_tell(placement->search->observer, ADANET_WARNING,
                  "rank %d has %s and rank 0 has %s, so the model's last bits will not repeat",
                  rank, theirs->processor, own->processor);
    return ADANET_OK;
}

adanet_status ranks_compare(struct placement *placement, adanet_error *err)
{
    const struct search *search = placement->search;
    struct ready own = {search->dataset->fingerprint, .threads = pool_threads(search->pool)};
    (void)snprintf(own.processor, sizeof own.processor, "%s", device_isa(placement->devices[0]));
    struct letter letter = {.kind = LETTER_READY};
    if (own_rank(placement) > 0) {
        ARCHIVE(&letter.archive, &own, 1);
        return letter_send(placement, &letter, ADANET_OK, err);
    }

    placement->ranks = NEW(struct rank, (size_t)cluster_size(placement->cluster));
    if (!placement->ranks)
        return fail_memory(err);
    int threads = placement->ranks->threads = own.threads;
    for (int heard = 0; heard < worker_count(placement); heard++) {
        struct ready theirs = {0};
        TRY(letter_receive(placement, LETTER_READY, true, &letter, err));
        ARCHIVE(&letter.archive, &theirs, 1);
        letter_free(&letter);
        TRY(compare(placement, letter.rank, &theirs, &own, err));
        threads += theirs.threads;
    }
    observer_tell(search->observer, ADANET_NOTE, "%d ranks train on %s, with %d threads in all",
                  cluster_size(placement->cluster), own.processor, threads);
    return ADANET_OK;
}
