/* The text of the source files that meson.build compiles in. */
#pragma once

extern const char embedded_format_1_sql[];
