#include "search/plugins/call.h"

#include <stdio.h>

void call_fail(struct generator_call *call, adanet_status status, const char *format, ...)
{
    if (call->status != ADANET_OK)
        return;
    call->status = status;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(call->error.message, sizeof call->error.message, format, args);
    va_end(args);
}

const char *call_format(struct generator_call *call, const char *what, const char *format,
                        va_list args)
{
    if (!format) {
        call_misuse(call, "%s is NULL", what);
        return NULL;
    }
    SCOPED(buffer_free) struct buffer buffer = {0};
    buffer_vprintf(&buffer, format, args);
    const char *text =
        buffer.failed ? NULL : arena_text(&call->arena, buffer.data ? buffer.data : "");
    if (!text)
        call_fail_memory(call);
    else if (!is_utf8(text))
        call_misuse(call, "%s is not UTF-8", what);
    return call->status == ADANET_OK ? text : NULL;
}
