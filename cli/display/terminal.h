/* Text for people: colour, display width, and numbers made easy to read. Names come from data, so
 * everything printed here is stripped of control codes. */
#pragma once

#include "cli/support.h"

enum style { PLAIN, BOLD, FAINT, GREEN, BOLD_GREEN, YELLOW, RED, CYAN };

/* Whether the stream is a terminal that can redraw a line. */
bool is_terminal(FILE *stream);

/* $COLUMNS, else the terminal's width, else 80; and likewise its height, else 24. */
int terminal_width(FILE *stream);
int terminal_height(FILE *stream);

/* The columns that `text` fills once printed. */
int display_width(const char *text);

/* Prints one line's worth, in `style` where the stream takes colour. A control code or a byte that
 * is not UTF-8 becomes U+FFFD; a tab or a line end becomes a space. */
void put_text(FILE *stream, enum style style, const char *text);

/* Prints text that starts at column `indent` of standard output, breaking it between words to fit
 * the terminal and indenting the lines that follow. Ends the line. */
void put_wrapped(enum style style, int indent, const char *text);

/* Prints a blank line and a title. */
void put_heading(const char *text);

/* Prints a label in a margin of `indent` columns and the wrapped text beside it, unless that is
 * empty. */
void put_field(const char *label, int indent, const char *text);

/* Prints "<kind>: <text>" to standard error, keeping the text's own line breaks. */
void put_message(enum style style, const char *kind, const char *text);

/* The functions below give scratch text, and "-" for NaN. */

/* `text`, cut with an ellipsis to at most `width` columns. */
const char *clip(const char *text, int width);

/* The same, but words go from the middle, for text whose last word tells it from its like. */
const char *clip_middle(const char *text, int width);

/* With the decimals that suit `typical`, so that the points of a column line up. */
const char *format_score_like(double value, double typical);

const char *format_score(double value);                    /* 0.04213, 21,873: about four digits */
const char *format_weight(double value);                   /* 0.375 */
const char *format_whole(double value);                    /* 1,234,567 */
const char *format_count(double value);                    /* 1.2M */
const char *format_bytes(double value);                    /* 1.2 MB */
const char *format_duration(double seconds);               /* 0.4s, 12s, 3m05s, 2h10m */
const char *format_plural(double count, const char *noun); /* 1 row, 1,500 rows */
