#include "cli/display/observer.h"

#include <math.h>

#include "cli/commands/advice.h"
#include "cli/crash.h"
#include "cli/display/scores.h"
#include "cli/display/terminal.h"
#include "cli/json.h"
#include "cli/process.h"

enum { BAR_WIDTH = 20 };

/* A log gets a line this often during a long iteration, in place of the bar. */
static const double log_interval_seconds = 30;

void watcher_wipe(struct watcher *watcher)
{
    if (watcher->bar_is_drawn) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    watcher->bar_is_drawn = false;
}

static void on_message(void *context, adanet_level level, const char *text)
{
    struct watcher *watcher = context;
    if (watcher->quiet && level != ADANET_WARNING)
        return;
    watcher_wipe(watcher);
    if (level == ADANET_WARNING)
        put_message(YELLOW, "warning", in_command_terms(text));
    else
        put_message(CYAN, "note", in_command_terms(text));
}

static double fraction_done(const cJSON *event)
{
    return fmin(fmax(number_at(event, "fraction"), 0), 1);
}

static const char *training_status(const cJSON *event)
{
    double left = number_at(event, "seconds_left"), score = number_at(event, "metric_value");
    const char *status =
        scratch_printf("%3.0f%%  iteration %.0f", floor(100 * fraction_done(event)),
                       number_at(event, "iteration"));
    if (!isnan(left))
        status = scratch_printf("%s, about %s left", status, format_duration(fmax(left, 0)));
    if (!isnan(score))
        status = scratch_printf("%s, %s %s", status, text_at(event, "metric"), format_score(score));
    return status;
}

static void draw_bar(struct watcher *watcher, const cJSON *event, const char *status)
{
    int filled = (int)lround(BAR_WIDTH * fraction_done(event));
    int room = terminal_width(stderr) - BAR_WIDTH - 2;
    if (room < 1)
        return;
    fputc('\r', stderr);
    for (int i = 0; i < BAR_WIDTH; i++)
        put_text(stderr, i < filled ? CYAN : FAINT, i < filled ? "━" : "─");
    put_text(stderr, PLAIN, clip(scratch_printf(" %s", status), room));
    fputs("\033[K", stderr);
    fflush(stderr);
    watcher->bar_is_drawn = true;
}

static void print_line(enum style style, const char *line)
{
    put_text(stderr, style, is_terminal(stderr) ? clip(line, terminal_width(stderr)) : line);
    fputc('\n', stderr);
}

#define ITERATION_LINE "%4s %5s %7s %11s %*s %6s %6s  %s"

static void print_iteration(struct watcher *watcher, const cJSON *event)
{
    const char *metric = text_at(event, "metric");
    int width = display_width(metric) > 9 ? display_width(metric) : 9;
    bool improved = json_is_true(event, "improved");

    watcher_wipe(watcher);
    if (!watcher->has_heading) {
        print_line(BOLD, scratch_printf(ITERATION_LINE, "iter", "tried", "members", "adanet_loss",
                                        width, metric, "time", "left", "winner"));
    }
    watcher->has_heading = true;
    print_line(
        improved ? PLAIN : FAINT,
        scratch_printf(ITERATION_LINE, format_whole(number_at(event, "iteration")),
                       format_whole(number_at(event, "subnetworks")),
                       format_whole(number_at(event, "members")),
                       format_score(number_at(event, "adanet_loss")), width,
                       format_score(number_at(event, "metric_value")),
                       format_duration(number_at(event, "seconds")),
                       format_duration(number_at(event, "seconds_left")),
                       improved ? short_name(number_at(event, "iteration"), text_at(event, "label"))
                                : "(none better)"));
}

static void show_training(struct watcher *watcher, const cJSON *event)
{
    double seconds = number_at(event, "seconds");
    if (is_terminal(stderr)) {
        if (!process_stop_signal())
            draw_bar(watcher, event, training_status(event));
    } else if (seconds - watcher->last_report >= log_interval_seconds) {
        print_line(PLAIN, training_status(event));
        watcher->last_report = seconds;
    }
}

static void show_reading(struct watcher *watcher, const cJSON *event)
{
    if (is_terminal(stderr) && !process_stop_signal())
        draw_bar(watcher, event,
                 scratch_printf("reading %s, %s", text_at(event, "file"),
                                format_bytes(number_at(event, "bytes"))));
}

static void on_progress(void *context, const char *json)
{
    struct watcher *watcher = context;
    size_t mark = scratch_mark();
    cJSON *event = cJSON_Parse(json);
    const char *kind = text_at(event, "event");

    /* Whatever the event, no plugin is running while it is told. */
    crash_unwatch();
    if (same_text(kind, "plugin_called")) {
        watcher_wipe(watcher);
        crash_watch(text_at(event, "plugin"), (int)number_at(event, "iteration"),
                    watcher->crash_advice);
    } else if (same_text(kind, "iteration") && !watcher->quiet) {
        print_iteration(watcher, event);
        watcher->last_report = number_at(event, "seconds");
    } else if (same_text(kind, "training") && !watcher->quiet) {
        show_training(watcher, event);
    } else if (same_text(kind, "reading") && !watcher->quiet) {
        show_reading(watcher, event);
    }
    cJSON_Delete(event);
    scratch_release(mark);
}

static int should_stop(void *context)
{
    (void)context;
    return process_stop_signal();
}

const adanet_observer *watcher_start(struct watcher *watcher, bool quiet)
{
    *watcher = (struct watcher){
        .quiet = quiet,
        .crash_advice = "to find the place, build it with -g and run this command in a debugger",
    };
    watcher->observer = (adanet_observer){
        .size = sizeof watcher->observer,
        .context = watcher,
        .on_message = on_message,
        .on_progress = on_progress,
        .should_stop = should_stop,
    };
    return &watcher->observer;
}
