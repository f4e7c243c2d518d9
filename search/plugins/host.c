#include "search/plugins/host.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#include "adanet/base/random.h"
#include "search/plugins/values.h"

/* What one call may record, which keeps a run's size bounded. */
enum { MAX_SUMMARIES = 1000, MAX_TAG_BYTES = 200, MAX_TEXT_BYTES = 1 << 16, MAX_IMAGE_SIDE = 1024 };

static double host_random(const adanet_host *host)
{
    struct generator_call *call = call_of(host);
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
    struct generator_call *call = call_of(host);
    const char *text;
    CALL_FORMAT(text, call, "a message to log", format);
    if (text)
        observer_tell(call->request->observer, ADANET_NOTE, "%s: %s", call->generator->entry.name,
                      text);
}

/* A new summary without a value, or NULL. */
static struct summary_record *add_summary(struct generator_call *call, const char *tag)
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
        .name = call->generator->entry.name,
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
    struct generator_call *call = call_of(host);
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
    struct generator_call *call = call_of(host);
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
    struct generator_call *call = call_of(host);
    const char *reason;
    CALL_FORMAT(reason, call, "the reason for failing", format);
    if (reason)
        call_misuse(call, "%s", reason);
}

PRINTF_LIKE(2, 3) static void host_finish(const adanet_host *host, const char *format, ...)
{
    struct generator_call *call = call_of(host);
    const char *reason;
    CALL_FORMAT(reason, call, "the reason for finishing", format);
    if (reason)
        call->out->finish_reason = arena_text(&call->out->arena, reason);
}

static void fill_table(struct generator_call *call)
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
    proposals_serve(&call->host);
}

/* The events around a plugin's call let a program say whose fault a crash is. */
static void generate(struct generator_call *call)
{
    const adanet_observer *observer = call->generator->path ? call->request->observer : NULL;
    if (observer_wants_progress(observer)) {
        OWNED(free) char *text = NULL;
        cJSON *event = cJSON_CreateObject();
        json_add_text(event, "event", "plugin_called");
        json_add_text(event, "plugin", call->generator->path);
        json_add_number(event, "iteration", call->request->iteration);
        call->status = json_finish(event, &text, &call->error);
        if (call->status != ADANET_OK)
            return;
        observer_progress(observer, text);
    }
    fenv_t floating_point;
    fegetenv(&floating_point);
    call->generator->entry.generate(&call->host);
    fesetenv(&floating_point);
    observer_progress(observer, "{\"event\":\"plugin_returned\"}");
}

adanet_status generator_propose(const struct generator *generator,
                                const struct generator_request *request, struct proposals *out,
                                adanet_error *err)
{
    *out = (struct proposals){0};
    struct generator_call call = {.generator = generator, .request = request, .out = out};
    fill_table(&call);
    if (!call.host.view || !json_is_whole(request->view))
        call_fail_memory(&call);
    else
        generate(&call);

    proposals_collect(&call.host);
    if (call.arena.failed || out->arena.failed)
        call_fail_memory(&call);
    else if (out->count == 0 && !out->finish_reason)
        call_misuse(&call, "it proposed nothing in iteration %d; call finish() to end the search",
                    request->iteration);
    arena_free(&call.arena);

    if (call.status == ADANET_OK)
        return ADANET_OK;
    return fail(err, call.status, "%s: %s", generator->label, call.error.message);
}
