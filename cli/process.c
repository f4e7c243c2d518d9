#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/clock.h"

/* ---- Starting ---- */

static atomic_bool pipe_broke;

static void on_broken_pipe(int number)
{
    (void)number;
    pipe_broke = true;
}

void process_start(void)
{
    /* A closed stream's number would go to the next file opened, and the stream's text with it.
     * Its stand-in is opened the wrong way round, so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_broken_pipe, .sa_flags = SA_RESTART},
              NULL);
    signal(SIGXFSZ, SIG_IGN);
    /* One write for each message, so that it stays whole in a log that others share. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
}

/* ---- Signals ---- */

/* timeout(1) signals both the process and its group; two signals so close are one request. */
static const double echo_seconds = 0.1;

/* Atomic, because any of the library's threads may take the signal. */
static atomic_int stop_signal;
static _Atomic double stop_time;
static const char *stop_notice;

static void on_signal(int number)
{
    double now = clock_seconds(), never = 0;
    if (!atomic_compare_exchange_strong(&stop_time, &never, now)) {
        if (now - stop_time > echo_seconds && number != SIGHUP) /* a shell passes its own on */
            _exit(128 + number);
        return;
    }
    stop_signal = number;
    int saved_errno = errno;
    if (stop_notice && write(STDERR_FILENO, stop_notice, strlen(stop_notice)) < 0)
        errno = saved_errno;
}

void process_catch_signals(const char *notice)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    stop_notice = notice;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaction(SIGHUP, &action, NULL);
}

int process_stop_signal(void)
{
    return stop_signal;
}

/* ---- Standard output ---- */

bool is_standard_stream(const char *path)
{
    return same_text(path, "-");
}

adanet_status forgive_closed_pipe(adanet_status status, const char *path)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (status != ADANET_ERR_IO || !is_standard_stream(path) || !pipe_broke)
        return status;
    /* The pipe that broke may have been standard error. */
    return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) ? ADANET_OK : status;
}

adanet_status flush_output(adanet_error *err)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return ADANET_OK;
    return fail(err, ADANET_ERR_IO, "cannot write standard output: %s", strerror(errno));
}

/* ---- Inputs ---- */

adanet_status read_input(const char *path, size_t limit, const char **text, size_t *size,
                         adanet_error *err)
{
    FILE *file = is_standard_stream(path) ? stdin : fopen(path, "re");
    if (!file)
        return fail(err, ADANET_ERR_IO, "cannot open %s: %s", path, strerror(errno));
    char *bytes = NULL;
    *size = 0;
    for (size_t room = 1 << 16; !bytes || (!feof(file) && !ferror(file) && *size <= limit);
         room *= 2) {
        bytes = must(realloc(bytes, room + 1));
        *size += fread(bytes + *size, 1, room - *size, file);
    }
    int cause = ferror(file) ? errno : 0;
    bytes[*size] = '\0';
    *text = scratch_keep(bytes);
    if (file != stdin)
        fclose(file);
    return cause ? fail(err, ADANET_ERR_IO, "cannot read %s: %s", path, strerror(cause))
                 : ADANET_OK;
}
