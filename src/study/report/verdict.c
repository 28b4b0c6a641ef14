/* What a series' numbers say, in words. */
#include "study/report/series.h"

#include <math.h>
#include <string.h>

#define GOOD_EFFICIENCY 0.9
/* Above this, more ranks did not just share out the same work. */
#define SUSPECT_EFFICIENCY 1.1
/* The repeats are noisy if the range of their times is over this share of their median. */
#define WIDE_RANGE 0.25

enum { SENTENCE = 1024 };

static bool shares_card(const json_t *row) {
    return dc_number_at(row, "ranks_per_gpu") > 1;
}

static bool shares_cores(const json_t *row) {
    return dc_flag_at(row, "cores_shared");
}

static bool is_resumed(const json_t *row) {
    return dc_flag_at(row, "resumed");
}

static bool is_noisy(const json_t *row) {
    return !is_resumed(row) && dc_number_at(row, "seconds_max") - dc_number_at(row, "seconds_min") >
                                   WIDE_RANGE * dc_number_at(row, "seconds");
}

static bool is_short(const json_t *row) {
    return dc_number_at(row, "seconds") < dc_number_at(row, "phases.start");
}

static bool is_superlinear(const json_t *row) {
    return dc_number_at(row, "efficiency") > SUSPECT_EFFICIENCY;
}

static void say_longest_phase(char *text, const json_t *row) {
    const char *name, *longest = "";
    double most = 0, total = 0;
    json_t *seconds;
    json_object_foreach(json_object_get(row, "phases"), name, seconds) {
        total += json_number_value(seconds);
        longest = json_number_value(seconds) > most ? name : longest;
        most = fmax(most, json_number_value(seconds));
    }
    if (most > 0)
        dc_append(text, SENTENCE, "The longest phase is %s, with %.0f%% of the whole run.", longest,
                  100 * most / total);
    else
        dc_append(text, SENTENCE, "The records give no time by phase.");
}

/* Splits the time beyond the ideal among its causes, and names the largest. */
static void say_loss(char *text, const json_t *base, const json_t *row) {
    double seconds = dc_number_at(row, "seconds"),
           ideal = seconds * dc_number_at(row, "efficiency");
    double shrink = ideal / dc_number_at(base, "seconds"), lost = seconds - ideal;
    double compute = dc_number_at(row, "phases.compute"),
           compute_before = shrink * dc_number_at(base, "phases.compute");
    double waiting =
        compute * dc_number_at(row, "imbalance") - compute_before * dc_number_at(base, "imbalance");
    /* Ranks that finish early wait for the others in the next exchange. */
    double exchange = fmax(0, dc_number_at(row, "phases.exchange") -
                                  shrink * dc_number_at(base, "phases.exchange") - waiting);
    const struct {
        double seconds;
        const char *what, *remedy;
    } causes[] = {{waiting, "imbalance, as ranks wait for the slowest",
                   "a larger problem splits more evenly, and devices --test finds a slow host"},
                  {exchange, "the exchange between ranks",
                   "give each rank more work, or use a faster network"},
                  {compute - compute_before, "computing, which takes longer for the same work",
                   "the ranks' parts are too small, or they compete for memory or cores"},
                  {lost - waiting - exchange - (compute - compute_before), "reading and writing",
                   "ask for fewer outputs, which take computing too, or use a faster file system"}};
    int worst = 0;
    for (int i = 1; i < DC_COUNT(causes); i++)
        worst = causes[i].seconds > causes[worst].seconds ? i : worst;
    dc_append(text, SENTENCE, "The bottleneck is %s: %s of the %s lost; %s.", causes[worst].what,
              dc_say_duration(fmin(causes[worst].seconds, lost)).text, dc_say_duration(lost).text,
              causes[worst].remedy);
}

/* The efficiency for each card, rather than for each rank, shows what the decomposition costs.
 */
static void say_shared_card(char *text, const json_t *base, const json_t *row) {
    double sharing = dc_number_at(row, "ranks_per_gpu");
    dc_append(text, SENTENCE, "The bottleneck is the card, which %.0f ranks share", sharing);
    /* With uneven shares the records do not tell how many cards there were. */
    if (fmod(dc_number_at(row, "ranks"), sharing) == 0)
        dc_append(text, SENTENCE, "; the shared-card efficiency is %.0f%%",
                  100 * dc_number_at(row, "efficiency") * sharing /
                      fmax(1, dc_number_at(base, "ranks_per_gpu")));
    dc_append(text, SENTENCE, ".");
}

static json_t *bottleneck_of(const json_t *rows) {
    const json_t *base = json_array_get(rows, 0),
                 *last = json_array_get(rows, json_array_size(rows) - 1);
    double efficiency = dc_number_at(last, "efficiency");
    char text[SENTENCE] = "";
    if (last != base)
        dc_append(text, SENTENCE, "On %.0f ranks the efficiency is %.0f%%. ",
                  dc_number_at(last, "ranks"), 100 * efficiency);
    if (last == base || efficiency >= GOOD_EFFICIENCY)
        say_longest_phase(text, last);
    else if (shares_card(last))
        say_shared_card(text, base, last);
    else if (shares_cores(last))
        dc_append(text, SENTENCE,
                  "The bottleneck is the cores, as there are more ranks than cores.");
    else
        say_loss(text, base, last);
    return dc_json_text(text);
}

static void caution_where(json_t *cautions, const json_t *rows, bool (*applies)(const json_t *row),
                          const char *what) {
    char counts[SENTENCE / 2] = "";
    size_t left = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        left += applies(json_array_get(rows, i));
    for (size_t i = 0; left; i++)
        if (applies(json_array_get(rows, i))) {
            left--;
            dc_append(counts, sizeof counts, "%.0f%s",
                      dc_number_at(json_array_get(rows, i), "ranks"),
                      left > 1 ? ", "
                      : left   ? " and "
                               : "");
        }
    if (*counts)
        json_array_append_new(cautions, json_sprintf("On %s rank%s, %s.", counts,
                                                     strcmp(counts, "1") ? "s" : "", what));
}

void dc_series_assess(json_t *series) {
    const json_t *rows = json_object_get(series, "rows");
    json_t *cautions = json_array();
    const char *difference =
        json_string_value(json_array_get(json_object_get(series, "differences"), 0));
    if (difference)
        json_array_append_new(cautions, json_sprintf("The results DISAGREE: %s.", difference));
    caution_where(cautions, rows, shares_card, "some shared a card: this is not multi-GPU scaling");
    caution_where(cautions, rows, shares_cores,
                  "some shared a core: more ranks brought no more hardware");
    caution_where(cautions, rows, is_resumed,
                  "some were resumed: their seconds cover only the steps since then");
    caution_where(
        cautions, rows, is_noisy,
        "the repeats differ by over a quarter: the machine was busy, or the runs too short");
    if (json_array_size(rows) > 1)
        caution_where(
            cautions, rows, is_short,
            "the work took less time than the start: a larger problem gives surer figures");
    caution_where(cautions, rows, is_superlinear,
                  "the speed-up beats the ideal: the smallest run was disturbed, or short of cache "
                  "or memory");
    bool same_threads = true;
    for (size_t i = 1; i < json_array_size(rows); i++)
        same_threads &= dc_number_at(json_array_get(rows, i), "threads") ==
                        dc_number_at(json_array_get(rows, 0), "threads");
    if (!same_threads && !strcmp(dc_text_at(series, "device"), "cpu"))
        json_array_append_new(
            cautions,
            json_string("The threads of a rank differ between rank counts, so the cores did "
                        "not grow with the ranks; give all runs one --threads."));
    json_object_set_new(series, "bottleneck", bottleneck_of(rows));
    json_object_set_new(series, "cautions", cautions);
}

dc_word dc_series_agreement(const json_t *series) {
    const char *agreement = dc_text_at(series, "agreement");
    if (!*agreement)
        return (dc_word){""};
    return dc_word_printf("%s agree %s.",
                          strcmp(dc_text_at(series, "scaling"), "weak")
                              ? "The study's results"
                              : "The repeats of each size",
                          !strcmp(agreement, "bits")          ? "bit for bit"
                          : !strcmp(agreement, "force_error") ? "within the force error"
                                                              : "to rounding");
}

void dc_append_left_out(char *text, size_t size, const json_t *entry) {
    const char *reason = dc_text_at(entry, "reason");
    double ranks = dc_number_at(entry, "ranks");
    dc_append(text, size, "%s, on %.0f rank%s: %s%s%s", dc_text_at(entry, "title"), ranks,
              ranks > 1 ? "s" : "", dc_text_at(entry, "status"), *reason ? "; " : "", reason);
}
