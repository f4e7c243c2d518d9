/* The flags that several commands share. */
#pragma once

#include "cli/command.h"

extern const struct flag general_flags[], config_flags[], column_flags[], reading_flags[],
    image_flags[], decision_flags[], model_flags[];
#define GENERAL_GROUP                              \
    {                                              \
        .title = "General", .flags = general_flags \
    }
#define READING_GROUP(section)                                                       \
    {"Reading the table (each is detected unless given)", reading_flags, (section)}, \
    {                                                                                \
        "Images", image_flags, (section)                                             \
    }
