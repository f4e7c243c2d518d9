#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"

#include "adanet/base/json/parse.h"
#include "tests/support/check.h"

adanet_error test_error;

static struct arena texts;
static char scratch_folder[PATH_MAX];
static pid_t scratch_owner;

void check_status(adanet_status got, adanet_status want, const char *words, const char *file,
                  int line)
{
    if (got != want) {
        print_error("status %d, want %d: %s\n", got, want, got ? test_error.message : "no error");
        _fail(file, line);
    }
    if (words)
        check_contains(test_error.message, words, file, line);
}

void check_near(double got, double want, double tolerance, const char *file, int line)
{
    if (!(fabs(got - want) <= tolerance * (1 + fabs(want)))) {
        print_error("%.10g, want %.10g within %g\n", got, want, tolerance);
        _fail(file, line);
    }
}

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (!text || !strstr(text, words)) {
        print_error("\"%s\" is not in: %s\n", words, text ? text : "NULL");
        _fail(file, line);
    }
}

PRINTF_LIKE(1, 0) static char *kept_text(const char *format, va_list args)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, args);
    char *kept = text.failed ? NULL : arena_text(&texts, text.data);
    buffer_free(&text);
    if (!kept)
        abort();
    return kept;
}

static char *with_double_quotes(char *text)
{
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

const char *quoted(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = kept_text(format, args);
    va_end(args);
    return with_double_quotes(text);
}

cJSON *parsed(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = with_double_quotes(kept_text(format, args));
    va_end(args);
    cJSON *json;
    assert_ok(json_parse(text, strlen(text), text, ADANET_ERR_USAGE, &json, &test_error));
    return json;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch_folder(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *format, ...)
{
    if (!scratch_owner) {
        const char *parent = getenv("TMPDIR");
        assert_ok(
            path_join(scratch_folder, parent ? parent : "/tmp", "adanet-XXXXXX", &test_error));
        assert_non_null(mkdtemp(scratch_folder));
        scratch_owner = getpid();
        assert_int_equal(atexit(remove_scratch_folder), 0);
    }
    va_list args;
    va_start(args, format);
    const char *name = kept_text(format, args);
    va_end(args);
    return arena_printf(&texts, "%s/%s", scratch_folder, name);
}

const char *scratch_file(const char *name, const char *contents)
{
    const char *path = scratch_path("%s", name);
    FILE *file = fopen(path, "wb");
    if (!file || fputs(contents, file) < 0 || fclose(file) != 0)
        fail_msg("cannot write %s", path);
    return path;
}
