/* The column of a table that holds each row's class. */
#pragma once

#include "io/categories.h"
#include "learn/commands/learning.h"

typedef struct {
    dc_categories names;
    int32_t *of_row; /* for each of the learner's rows, on every rank; -1 where it is missing */
    const char *column_name; /* "" if it has none */
} dc_classes;

/* Opens a table without the column `label`, which is a name or a number. */
dc_status dc_open_without_label(dc_learning *learning, const char *name, const char *label);

/* Reads that column, once the learner's table is final. It refuses a missing class, unless the job
 * drops such rows. */
dc_status dc_classes_read(dc_learning *learning, const char *label, dc_classes *classes);
