/* The job of fit: its options, its table and its folder. */
#pragma once

#include "arrays/commands/arrays.h"
#include "fit/fit.h"
#include "formula/columns.h"

extern const dc_option dc_opt_start, dc_opt_bounds, dc_opt_sigma, dc_opt_loss, dc_opt_loss_scale,
    dc_opt_fit_method, dc_opt_max_evaluations;

/* It must not be moved. */
typedef struct {
    dc_arrays arrays; /* its first input is the table */
    dc_statement statement;
    dc_node sigma;
    dc_named parameters[DC_MOST_PARAMETERS]; /* their names */
    dc_search_method method;
    dc_fit fit;
} dc_fitting;

/* Sets all that the line alone decides, and binds all names but the columns. Not collective. */
dc_status dc_fitting_read_line(dc_fitting *fitting);

/* Opens the table, and binds its columns. */
dc_status dc_fitting_open(dc_fitting *fitting);

dc_status dc_fitting_read_rows(dc_fitting *fitting);

/* Writes report.html into the job's folder. */
dc_status dc_fitting_save_page(dc_fitting *fitting);

/* With ten digits, or more to reach well below its error. */
static inline dc_word dc_say_parameter(double value, double error) {
    const double digits = error > 0 ? log10(fabs(value) / error) + 4 : 0;
    return dc_word_printf("%.*g", (int)fmin(15, fmax(10, digits)), value);
}

static inline double dc_standard_error(const dc_fit *fit, int k) {
    return sqrt(fit->covariance[k * fit->size + k]);
}
