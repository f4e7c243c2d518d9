#include "cli/display/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

/* mpirun gives each rank a terminal, even when its own output goes to a file. */
bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && adanet_rank_count() == 1 && !same_text(getenv("TERM"), "dumb");
}

static bool takes_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && is_terminal(stream);
}

static struct winsize window_of(FILE *stream)
{
    struct winsize window = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &window);
    return window;
}

static int choose_size(const char *variable, int measured, int usual)
{
    const char *text = getenv(variable);
    long wanted = text ? strtol(text, NULL, 10) : 0;
    if (wanted > 0 && wanted < 10000)
        return (int)wanted;
    return measured > 0 ? measured : usual;
}

int terminal_width(FILE *stream)
{
    return choose_size("COLUMNS", window_of(stream).ws_col, 80);
}

int terminal_height(FILE *stream)
{
    return choose_size("LINES", window_of(stream).ws_row, 24);
}

/* ---- Characters ---- */

struct glyph {
    int size, width;      /* in bytes read, and in columns */
    const char *stand_in; /* printed in its place, unless NULL */
};

/* Overrides of the writing direction would reorder the rest of the line. */
static bool is_control(utf8proc_int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static struct glyph glyph_at(const char *text)
{
    utf8proc_int32_t code;
    int size = (int)utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    if (size < 0)
        return (struct glyph){1, 1, "\uFFFD"};
    if (code == '\t' || code == '\n' || code == '\r')
        return (struct glyph){1, 1, " "};
    if (is_control(code))
        return (struct glyph){size, 1, "\uFFFD"};
    return (struct glyph){size, utf8proc_charwidth(code), NULL};
}

/* The end of the longest start of `text` that fits in `*width` columns; sets what it fills. */
static const char *end_within(const char *text, int *width)
{
    int filled = 0;
    while (*text) {
        struct glyph glyph = glyph_at(text);
        if (filled + glyph.width > *width)
            break;
        filled += glyph.width;
        text += glyph.size;
    }
    *width = filled;
    return text;
}

int display_width(const char *text)
{
    int width = 1 << 20;
    end_within(text, &width);
    return width;
}

const char *clip(const char *text, int width)
{
    if (display_width(text) <= width)
        return text;
    width--;
    return scratch_printf("%.*s…", (int)(end_within(text, &width) - text), text);
}

const char *clip_middle(const char *text, int width)
{
    const char *last = strrchr(text, ' ');
    int room = last ? width - 2 - display_width(last) : 0;
    if (display_width(text) <= width || room < 4)
        return clip(text, width);
    const char *end = end_within(text, &room);
    const char *space = memrchr(text, ' ', (size_t)(end - text) + 1);
    return scratch_printf("%.*s …%s", (int)((space ? space : end) - text), text, last);
}

/* ---- Printing ---- */

static void put_span(FILE *stream, enum style style, const char *text, const char *end)
{
    static const char *const codes[] = {
        [BOLD] = "1",    [FAINT] = "2", [GREEN] = "32", [BOLD_GREEN] = "1;32",
        [YELLOW] = "33", [RED] = "31",  [CYAN] = "36"};
    bool coloured = style != PLAIN && text < end && takes_colour(stream);
    if (coloured)
        fprintf(stream, "\033[%sm", codes[style]);
    while (text < end) {
        struct glyph glyph = glyph_at(text);
        if (glyph.stand_in)
            fputs(glyph.stand_in, stream);
        else
            fwrite(text, 1, (size_t)glyph.size, stream);
        text += glyph.size;
    }
    if (coloured)
        fputs("\033[0m", stream);
}

void put_text(FILE *stream, enum style style, const char *text)
{
    put_span(stream, style, text, text + strlen(text));
}

/* The cursor is at `column`; later lines start at `indent`. */
static void wrap(FILE *stream, enum style style, int column, int indent, const char *text)
{
    for (;; column = indent) {
        int room = terminal_width(stream) - column, width = room > 20 ? room : 20;
        const char *end = end_within(text, &width);
        const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : end;
        /* A word longer than the line stays in one piece if it may be a path to copy. */
        if (space)
            end = space;
        else if (strcspn(text, "/.") < strcspn(text, " "))
            end = strchrnul(end, ' ');
        put_span(stream, style, text, end);
        fputc('\n', stream);
        text = end + strspn(end, " ");
        if (!*text)
            return;
        fprintf(stream, "%*s", indent, "");
    }
}

void put_wrapped(enum style style, int indent, const char *text)
{
    wrap(stdout, style, indent, indent, text);
}

void put_heading(const char *text)
{
    putchar('\n');
    put_wrapped(BOLD, 0, text);
}

void put_field(const char *label, int indent, const char *text)
{
    int gap = indent - display_width(label);
    if (!*text)
        return;
    put_text(stdout, BOLD, label);
    printf(gap > 0 ? "%*s" : "\n%*s", gap > 0 ? gap : indent, "");
    put_wrapped(PLAIN, indent, text);
}

void put_message(enum style style, const char *kind, const char *text)
{
    int column = display_width(kind) + 2;
    put_text(stderr, style, kind);
    fputs(": ", stderr);
    for (const char *end;; text = end + 1, column = 2) {
        end = strchrnul(text, '\n');
        /* In a log, a line stays whole for grep's sake. */
        if (is_terminal(stderr)) {
            wrap(stderr, PLAIN, column, 2, scratch_printf("%.*s", (int)(end - text), text));
        } else {
            put_span(stderr, PLAIN, text, end);
            fputc('\n', stderr);
        }
        if (!*end)
            return;
        fputs("  ", stderr);
    }
}

/* ---- Numbers ---- */

const char *format_whole(double value)
{
    if (!(fabs(value) < 1e15))
        return isnan(value) ? "-" : scratch_printf("%.3g", value);
    if (fabs(round(value)) < 1000)
        return scratch_printf("%.0f", round(value));
    double thousands = trunc(round(value) / 1000);
    return scratch_printf("%s,%03.0f", format_whole(thousands),
                          fabs(round(value) - 1000 * thousands));
}

const char *format_score_like(double value, double typical)
{
    double size = fabs(value), scale = fabs(typical) > 0 ? fabs(typical) : size;
    if (isnan(value) || size == 0)
        return format_whole(value);
    if (scale < 1e-3 || size >= 1e7)
        return scratch_printf("%.2e", value);
    if (scale >= 1000)
        return format_whole(value);
    int decimals = scale < 0.1 ? 5 : 3 - (int)floor(log10(scale));
    bool vanishes = size < 0.5 * pow(10, -decimals);
    return vanishes ? scratch_printf("%.0e", value) : scratch_printf("%.*f", decimals, value);
}

const char *format_score(double value)
{
    return format_score_like(value, value);
}

const char *format_weight(double value)
{
    return isnan(value) ? "-" : scratch_printf("%.3f", value);
}

static const char *format_scaled(double value, const char *space, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t scale = 0;
    if (isnan(value))
        return "-";
    for (; value >= 999.5 && scale + 1 < COUNT_OF(prefixes); scale++)
        value /= 1000;
    return scratch_printf("%.*f%s%s%s", scale > 0 && value < 9.95, value, space, prefixes[scale],
                          unit);
}

const char *format_count(double value)
{
    return format_scaled(value, "", "");
}

const char *format_bytes(double value)
{
    return format_scaled(value, " ", "B");
}

const char *format_duration(double seconds)
{
    double whole = round(seconds), minutes = round(seconds / 60);
    if (isnan(seconds))
        return "-";
    if (whole < 60)
        return scratch_printf("%.*fs", seconds < 9.95, seconds);
    if (whole < 3600)
        return scratch_printf("%.0fm%02.0fs", floor(whole / 60), fmod(whole, 60));
    return scratch_printf("%.0fh%02.0fm", floor(minutes / 60), fmod(minutes, 60));
}

const char *format_plural(double count, const char *noun)
{
    return scratch_printf("%s %s%s", format_whole(count), noun, count == 1 ? "" : "s");
}
