/* Calling a generator, and the parts of the host table that concern the call as a whole. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "search/plugins/call.h"

/* What one call may record, which keeps a run's size bounded. */
enum { MAX_SUMMARIES = 1000, MAX_TAG_BYTES = 200, MAX_TEXT_BYTES = 1 << 16, MAX_IMAGE_SIDE = 1024 };

void call_fail(struct call *call, adanet_status status, const char *format, ...)
{
    if (call->status != ADANET_OK)
        return;
    call->status = status;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(call->error.message, sizeof call->error.message, format, args);
    va_end(args);
}

void call_fail_memory(struct call *call)
{
    if (call->status == ADANET_OK)
        call->status = fail_memory(&call->error);
}

const char *call_format(struct call *call, const char *what, const char *format, va_list args)
{
    if (!format) {
        call_misuse(call, "%s is NULL", what);
        return NULL;
    }
    struct buffer buffer = {0};
    buffer_vprintf(&buffer, format, args);
    const char *text =
        buffer.failed ? NULL : arena_text(&call->arena, buffer.data ? buffer.data : "");
    buffer_free(&buffer);
    if (!text)
        call_fail_memory(call);
    else if (!is_utf8(text))
        call_misuse(call, "%s is not UTF-8", what);
    return call->status == ADANET_OK ? text : NULL;
}

static double host_random(const adanet_host *host)
{
    struct call *call = call_of(host);
    return random_uniform(call->request->random_key, call->draws++);
}

static void *host_allocate(const adanet_host *host, size_t count, size_t size)
{
    void *memory = arena_new(&call_of(host)->arena, count, size);
    if (!memory)
        call_fail_memory(call_of(host));
    return memory;
}

PRINTF_LIKE(2, 3) static void host_log(const adanet_host *host, const char *format, ...)
{
    struct call *call = call_of(host);
    const char *text;
    CALL_FORMAT(text, call, "a message to log", format);
    if (text)
        observer_tell(call->request->observer, ADANET_NOTE, "%s: %s",
                      generator_name(call->generator), text);
}

/* A new summary without a value, or NULL. */
static struct summary_record *add_summary(struct call *call, const char *tag)
{
    struct proposals *out = call->out;
    if (!tag || !*tag || strlen(tag) > MAX_TAG_BYTES || !is_utf8(tag)) {
        call_misuse(call, "a summary's tag must be 1 to %d bytes of UTF-8", MAX_TAG_BYTES);
        return NULL;
    }
    if (out->summary_count == MAX_SUMMARIES)
        call_misuse(call, "summary '%s': an iteration takes at most %d", tag, MAX_SUMMARIES);
    else if (!RESERVE(out->summaries, call->summary_capacity, out->summary_count + 1))
        call_fail_memory(call);
    if (call->status != ADANET_OK)
        return NULL;

    /* A repeated tag makes a series. */
    int64_t step = 0;
    for (size_t i = 0; i < out->summary_count; i++)
        step += strcmp(out->summaries[i].tag, tag) == 0;
    const char *kept = arena_text(&out->arena, tag);
    if (!kept) {
        call_fail_memory(call);
        return NULL;
    }
    out->summaries[out->summary_count] = (struct summary_record){
        .scope = SCOPE_GENERATOR,
        .name = generator_name(call->generator),
        .iteration = call->request->iteration,
        .fold = -1,
        .tag = kept,
        .step = step,
        .value = NAN,
    };
    return &out->summaries[out->summary_count++];
}

static void host_record_scalar(const adanet_host *host, const char *tag, double value)
{
    struct summary_record *summary = add_summary(call_of(host), tag);
    if (summary)
        summary->value = value;
}

PRINTF_LIKE(3, 4)
static void host_record_text(const adanet_host *host, const char *tag, const char *format, ...)
{
    struct call *call = call_of(host);
    const char *text;
    CALL_FORMAT(text, call, "a summary's text", format);
    struct summary_record *summary = text ? add_summary(call, tag) : NULL;
    if (!summary)
        return;
    if (strlen(text) > MAX_TEXT_BYTES)
        call_misuse(call, "summary '%s': its text may be at most %d bytes", tag, MAX_TEXT_BYTES);
    else
        summary->text = arena_text(&call->out->arena, text);
}

static void host_record_image(const adanet_host *host, const char *tag, const unsigned char *pixels,
                              int width, int height, int channels)
{
    struct call *call = call_of(host);
    struct summary_record *summary = add_summary(call, tag);
    if (!summary)
        return;
    if (!pixels || MIN(width, height) < 1 || MAX(width, height) > MAX_IMAGE_SIDE ||
        (channels != 1 && channels != 3 && channels != 4)) {
        call_misuse(call,
                    "summary '%s': an image needs pixels, sides of 1 to %d and 1, 3 or 4 channels; "
                    "this is %d x %d x %d",
                    tag, MAX_IMAGE_SIDE, width, height, channels);
        return;
    }
    summary->pixels =
        arena_copy(&call->out->arena, pixels, (size_t)width * (size_t)height, (size_t)channels);
    summary->width = width;
    summary->height = height;
    summary->channels = channels;
}

PRINTF_LIKE(2, 3) static void host_fail(const adanet_host *host, const char *format, ...)
{
    struct call *call = call_of(host);
    const char *reason;
    CALL_FORMAT(reason, call, "the reason for failing", format);
    if (reason)
        call_misuse(call, "%s", reason);
}

PRINTF_LIKE(2, 3) static void host_finish(const adanet_host *host, const char *format, ...)
{
    struct call *call = call_of(host);
    const char *reason;
    CALL_FORMAT(reason, call, "the reason for finishing", format);
    if (reason)
        call->out->finish_reason = arena_text(&call->out->arena, reason);
}

static void fill_table(struct call *call)
{
    call->host = (adanet_host){
        .size = sizeof call->host,
        .view = value_new(call, call->request->view, ""),
        .context = call->generator->entry.context,
        .random = host_random,
        .log = host_log,
        .record_scalar = host_record_scalar,
        .record_text = host_record_text,
        .record_image = host_record_image,
        .fail = host_fail,
        .finish = host_finish,
        .allocate = host_allocate,
    };
    values_serve(&call->host);
    options_serve(&call->host);
    proposals_serve(&call->host);
}

static void generate(struct call *call)
{
    fenv_t floating_point;
    fegetenv(&floating_point);
    call->generator->entry.generate(&call->host);
    fesetenv(&floating_point);
}

/* The two events let a program say whose fault a crash is. */
static void generate_observed(struct call *call, const adanet_observer *observer)
{
    char *text;
    cJSON *event = cJSON_CreateObject();
    json_add_text(event, "event", "plugin_called");
    json_add_text(event, "plugin", call->generator->path);
    json_add_number(event, "iteration", call->request->iteration);
    call->status = json_finish(event, &text, &call->error);
    if (call->status != ADANET_OK)
        return;
    observer_progress(observer, text);
    free(text);
    generate(call);
    observer_progress(observer, "{\"event\":\"plugin_returned\"}");
}

adanet_status generator_propose(const struct generator *generator,
                                const struct generator_call *call, struct proposals *out,
                                adanet_error *err)
{
    *out = (struct proposals){.list = cJSON_CreateArray()};
    struct call state = {.generator = generator, .request = call, .out = out};
    fill_table(&state);
    if (!out->list || !state.host.view || !json_is_whole(call->view))
        call_fail_memory(&state);
    else if (generator->path && observer_wants_progress(call->observer))
        generate_observed(&state, call->observer);
    else
        generate(&state);

    proposals_collect(&state);
    if (state.arena.failed || out->arena.failed || !json_is_whole(out->list))
        call_fail_memory(&state);
    else if (cJSON_GetArraySize(out->list) == 0 && !out->finish_reason)
        call_misuse(&state, "it proposed nothing in iteration %d; call finish() to end the search",
                    call->iteration);
    arena_free(&state.arena);

    if (state.status == ADANET_OK)
        return ADANET_OK;
    return fail(err, state.status, "%s: %s", generator->label, state.error.message);
}

void proposals_free(struct proposals *proposals)
{
    cJSON_Delete(proposals->list);
    free(proposals->summaries);
    arena_free(&proposals->arena);
    *proposals = (struct proposals){0};
}
