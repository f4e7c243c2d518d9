#include "search/plugins/proposals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/json/parse.h"
#include "adanet/base/json/path.h"
#include "search/plugins/values.h"
#include "subnetworks/layers/layer.h"

/* A spec is stored within other documents, which must stay readable. */
enum { MAX_SPEC_DEPTH = JSON_MAX_DEPTH / 2 };

struct adanet_spec {
    struct generator_call *call;
    const char *name;
    cJSON *json;
    struct text_list prune;
    size_t prune_capacity;
    bool withdrawn;
    adanet_spec *next;
};

#define spec_misuse(spec, format, ...) \
    call_misuse((spec)->call, "candidate '%s': " format, (spec)->name, __VA_ARGS__)

/* Whether the spec may be worked on. After a failure, nothing is. */
static bool is_open(const adanet_spec *spec)
{
    if (spec && spec->withdrawn)
        call_misuse(spec->call, "candidate '%s' was used after withdraw()", spec->name);
    return spec && spec->call->status == ADANET_OK;
}

PRINTF_LIKE(3, 4)
static adanet_spec *host_propose(const adanet_host *host, const adanet_json *base,
                                 const char *format, ...)
{
    struct generator_call *call = call_of(host);
    const char *name;
    CALL_FORMAT(name, call, "a candidate's name", format);
    if (name && name_check(name, "the candidate's name", &call->error) != ADANET_OK)
        call->status = generator_fault(call->generator);
    if (base && !cJSON_IsObject(base->json))
        value_refuse(base, "", base->json, "a spec (an object)");
    adanet_spec *spec = host->allocate(host, 1, sizeof *spec);
    if (call->status != ADANET_OK)
        return NULL;

    *spec = (adanet_spec){
        .call = call,
        .name = name,
        .json = base ? cJSON_Duplicate(base->json, true) : cJSON_CreateObject(),
    };
    *(call->last_spec ? &call->last_spec->next : &call->first_spec) = spec;
    call->last_spec = spec;
    json_add_text(spec->json, "name", name);
    if (!json_is_whole(spec->json))
        call_fail_memory(call);
    return spec;
}

/* Takes over `value`, in which NULL is a lack of memory. */
static void set(adanet_spec *spec, const char *path, cJSON *value)
{
    adanet_error error;
    adanet_status status = ADANET_OK;
    if (!value) {
        call_fail_memory(spec->call);
    } else if (!path || !is_utf8(path)) {
        spec_misuse(spec, "a path is %s", path ? "not UTF-8" : "NULL");
    } else if (!*path && !cJSON_IsObject(value)) {
        spec_misuse(spec, "%s", "a whole spec must be an object");
    } else if (strcmp(path, "name") == 0) {
        spec_misuse(spec, "%s", "only propose() can name a spec");
    } else if (!*path) {
        cJSON_Delete(spec->json);
        spec->json = value;
        value = NULL;
        json_add_text(spec->json, "name", spec->name);
        if (!json_is_whole(spec->json))
            call_fail_memory(spec->call);
    } else if (cJSON_IsNull(value)) {
        status = json_path_remove(spec->json, path, MAX_SPEC_DEPTH, &error);
    } else {
        status = json_path_set(spec->json, path, MAX_SPEC_DEPTH, value, &error);
        value = NULL;
    }
    if (status == ADANET_ERR_NOMEM)
        call_fail_memory(spec->call);
    else if (status != ADANET_OK)
        spec_misuse(spec, "%s", error.message);
    cJSON_Delete(value);
}

static void host_set_number(adanet_spec *spec, const char *path, double number)
{
    if (!is_open(spec))
        return;
    if (path && !isfinite(number))
        spec_misuse(spec, "'%s' was set to %s", path, isnan(number) ? "NaN" : "infinity");
    else
        set(spec, path, cJSON_CreateNumber(number));
}

PRINTF_LIKE(3, 4)
static void host_set_text(adanet_spec *spec, const char *path, const char *format, ...)
{
    if (!is_open(spec))
        return;
    const char *text;
    CALL_FORMAT(text, spec->call, "the text for set_text()", format);
    if (text)
        set(spec, path, cJSON_CreateString(text));
}

PRINTF_LIKE(3, 4)
static void host_set_json(adanet_spec *spec, const char *path, const char *format, ...)
{
    if (!is_open(spec))
        return;
    struct generator_call *call = spec->call;
    const char *text;
    CALL_FORMAT(text, call, "the text for set_json()", format);
    if (!text)
        return;
    cJSON *value = NULL;
    call->status = json_parse(text, strlen(text), "set_json()", generator_fault(call->generator),
                              &value, &call->error);
    if (call->status == ADANET_OK)
        set(spec, path, value);
    else
        error_prefix(&call->error, "candidate '%s': '%s'", spec->name, path ? path : "");
}

static void host_set_copy(adanet_spec *spec, const char *path, const adanet_json *value)
{
    if (!is_open(spec))
        return;
    cJSON *copy = value ? cJSON_Duplicate(value->json, true) : cJSON_CreateNull();
    set(spec, path, copy);
}

static const adanet_json *host_measure(adanet_spec *spec)
{
    if (!is_open(spec))
        return NULL;
    struct generator_call *call = spec->call;
    if (!call->measurements)
        call->measurements = cJSON_CreateArray();
    cJSON *figures = json_add_object(call->measurements, NULL);
    adanet_error error = {""};
    adanet_status status =
        figures ? call->request->measure(call->request->context, spec->json, figures, &error)
                : ADANET_ERR_NOMEM;
    if (status == ADANET_CANCELLED)
        call_fail(call, status, "%s", error.message);
    else if (status != ADANET_OK && status != ADANET_ERR_NOMEM)
        spec_misuse(spec, "%s", error.message);
    else if (status != ADANET_OK || !json_is_whole(figures))
        call_fail_memory(call);
    return call->status == ADANET_OK ? value_new(call, figures, "measure()") : NULL;
}

static void host_withdraw(adanet_spec *spec)
{
    if (spec)
        spec->withdrawn = true;
}

static void host_prune(adanet_spec *spec, const char *name)
{
    if (!is_open(spec))
        return;
    const cJSON *members = json_get(json_get(spec->call->request->view, "ensemble"), "members");
    const cJSON *member;
    cJSON_ArrayForEach (member, members) {
        if (name && strcmp(json_text(member, "name", ""), name) == 0)
            break;
    }
    if (!member)
        spec_misuse(spec, "cannot prune '%s', which is not among the view's ensemble.members",
                    name ? name : "(null)");
    else if (RESERVE(spec->prune.items, spec->prune_capacity, (size_t)spec->prune.count + 1))
        spec->prune.items[spec->prune.count++] = arena_text(&spec->call->out->arena, name);
    else
        call_fail_memory(spec->call);
}

void proposals_serve(adanet_host *host)
{
    host->propose = host_propose;
    host->set_number = host_set_number;
    host->set_text = host_set_text;
    host->set_json = host_set_json;
    host->set_copy = host_set_copy;
    host->measure = host_measure;
    host->withdraw = host_withdraw;
    host->prune = host_prune;
}

static bool is_deeper(const cJSON *json, int depth)
{
    for (const cJSON *child = json->child; child; child = child->next)
        if (depth == 0 || is_deeper(child, depth - 1))
            return true;
    return false;
}

static void check_proposal(const adanet_spec *spec)
{
    for (const adanet_spec *other = spec->call->first_spec; other != spec; other = other->next)
        if (!other->withdrawn && strcmp(other->name, spec->name) == 0)
            call_misuse(spec->call, "two candidates are named '%s'; give each its own name",
                        spec->name);
    if (is_deeper(spec->json, MAX_SPEC_DEPTH))
        spec_misuse(spec, "a spec may nest at most %d deep", MAX_SPEC_DEPTH);
}

static void proposal_free(struct proposal proposal)
{
    cJSON_Delete(proposal.spec);
    free(proposal.prune.items);
}

bool proposals_add(struct proposals *proposals, struct proposal proposal)
{
    if (!json_is_whole(proposal.spec) ||
        !RESERVE(proposals->items, proposals->capacity, (size_t)proposals->count + 1)) {
        proposal_free(proposal);
        return false;
    }
    proposals->items[proposals->count++] = proposal;
    return true;
}

void proposals_free(struct proposals *proposals)
{
    for (int i = 0; i < proposals->count; i++)
        proposal_free(proposals->items[i]);
    free(proposals->items);
    free(proposals->summaries);
    arena_free(&proposals->arena);
    *proposals = (struct proposals){0};
}

void proposals_collect(const adanet_host *host)
{
    struct generator_call *call = call_of(host);
    for (adanet_spec *spec = call->first_spec; spec; spec = spec->next) {
        struct proposal proposal = {spec->json, spec->prune};
        if (spec->withdrawn || call->status != ADANET_OK) {
            proposal_free(proposal);
            continue;
        }
        check_proposal(spec);
        if (!proposals_add(call->out, proposal))
            call_fail_memory(call);
    }
    cJSON_Delete(call->measurements);
}
