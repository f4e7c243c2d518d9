#include "adanet/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "adanet/base/system/locale.h"

void error_write(adanet_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

adanet_status fail_errno(adanet_error *err, const char *action, const char *path)
{
    int code = errno;
    char room[128];
    error_write(err, "cannot %s %s: %s", action, path, strerror_r(code, room, sizeof room));
    errno = code;
    return code == ENOMEM ? ADANET_ERR_NOMEM : ADANET_ERR_IO;
}

void error_prefix(adanet_error *err, const char *format, ...)
{
    if (!err)
        return;
    adanet_error cause = *err, place;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(place.message, sizeof place.message, format, args);
    va_end(args);
    error_write(err, "%s: %s", place.message, cause.message);
}

void observer_tell(const adanet_observer *observer, adanet_level level, const char *format, ...)
{
    if (!observer || !observer->on_message)
        return;
    adanet_error text;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text.message, sizeof text.message, format, args);
    va_end(args);
    USE_CALLERS_LOCALE;
    observer->on_message(observer->context, level, text.message);
}

bool observer_wants_progress(const adanet_observer *observer)
{
    return observer && observer->on_progress;
}

void observer_progress(const adanet_observer *observer, const char *event)
{
    USE_CALLERS_LOCALE;
    if (observer_wants_progress(observer))
        observer->on_progress(observer->context, event);
}

bool observer_stops(const adanet_observer *observer)
{
    USE_CALLERS_LOCALE;
    return observer && observer->should_stop && observer->should_stop(observer->context);
}
