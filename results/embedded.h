/* The text of the source files that meson.build compiles in. */
#pragma once

extern const char embedded_format_1_sql[];
extern const char embedded_format_2_sql[];
extern const char embedded_ensemble_facts_1_sql[];
extern const char embedded_leaderboard_2_sql[];

extern const char embedded_page_html[];
extern const char embedded_page_css[];
extern const char embedded_page_js[];
