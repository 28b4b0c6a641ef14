/* Writes the man page and the completion for bash, from what the commands declare. */
#include "run/command.h"

#include <stdio.h>
#include <stdlib.h>

/* The order of the man page's headings. Any others come in the place of the empty one. */
static const char *const sections[] = {
    "Output",   "Ranks", "Queue",    "Time",  "Long runs",  "Gravity", "Grid",    "Arrays",
    "Learning", "",      "Pictures", "Input", "Acceptance", "Running", "General", NULL};

/* Every command's options, each once. */
static const dc_option **all;
static int all_count;

static int place_of(const char *section) {
    int others = 0;
    for (int i = 0; sections[i]; i++) {
        if (!strcmp(section, sections[i]))
            return i;
        others = *sections[i] ? others : i;
    }
    return others;
}

static int index_of(const dc_option *option) {
    int index = 0;
    while (index < all_count && all[index] != option)
        index++;
    return index;
}

/* Puts the list's first option before the next one of its section that has a place already, or else
 * at the end of its section. */
static void insert(dc_option_list list) {
    const char *section = (*list)->section;
    int at = 0;
    while (at < all_count && place_of(all[at]->section) <= place_of(section))
        at++;
    for (dc_option_list next = list + 1; *next && !strcmp((*next)->section, section); next++)
        at = index_of(*next) < at ? index_of(*next) : at;
    all = (const dc_option **)realloc((void *)all, (size_t)(all_count + 1) * sizeof(void *));
    if (!all)
        abort();
    for (int i = all_count++; i > at; i--)
        all[i] = all[i - 1];
    all[at] = *list;
}

static void gather_options(void) {
    for (const dc_command *const *command = dc_commands; *command; command++)
        for (dc_option_list option = dc_options_of(*command); *option; option++)
            if (index_of(*option) == all_count)
                insert(option);
}

static void put_roff(FILE *to, const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", to);
        if (*at == '-' || *at == '\\' || *at == '\'')
            fputs(*at == '-' ? "\\-" : *at == '\\' ? "\\e" : "\\(aq", to);
        else
            fputc(*at, to);
    }
}

static void put_command(FILE *to, const dc_command *command) {
    fprintf(to, ".SS \"%s ", command->name);
    put_roff(to, command->usage);
    fprintf(to, "\"\n%s: ", command->name);
    put_roff(to, command->summary);
    fputs(".\n", to);
    put_roff(to, command->details);
    fputs("\n.PP\nOptions:", to);
    for (dc_option_list option = dc_options_of(command); *option; option++) {
        fputs(" \\-\\-", to);
        put_roff(to, (*option)->name);
    }
    fputs("\n", to);
    for (int i = 0; i < DC_MOST_EXAMPLES && command->examples[i]; i++) {
        fputs(".IP $ 2\n", to);
        put_roff(to, command->examples[i]);
        fputs("\n", to);
    }
}

static void put_option(FILE *to, const dc_option *option) {
    fprintf(to, ".TP\n\\fB%s\\-\\-",
            option == &dc_opt_output ? "\\-o, "
            : option == &dc_opt_help ? "\\-h, "
                                     : "");
    put_roff(to, option->name);
    fprintf(to, "\\fR \\fI%s\\fR\n", option->value_name ? option->value_name : "");
    put_roff(to, option->help);
    for (int i = 0; option->choices && option->choices[i]; i++) {
        fputs(i ? " | " : ": ", to);
        put_roff(to, option->choices[i]);
    }
    if (option->fallback)
        fprintf(to, " (default: %s)", option->fallback);
    fputs("\n", to);
}

static void write_man_page(FILE *to) {
    fputs(".TH DISTCOMPUTE 1 \"\" \"distcompute " DC_VERSION "\"\n.nh\n.ad l\n"
          ".SH NAME\n"
          "distcompute \\- gravity, fields, arrays and principal components on MPI ranks and GPUs\n"
          ".SH SYNOPSIS\n"
          "[mpirun \\-np \\fIN\\fR] \\fBdistcompute\\fR \\fICOMMAND\\fR [\\fIINPUT\\fR] "
          "[\\fIOPTIONS\\fR]\n"
          ".SH COMMANDS\n",
          to);
    for (const dc_command *const *command = dc_commands; *command; command++)
        put_command(to, *command);
    fputs(".SH OPTIONS\n", to);
    for (int i = 0; i < all_count; i++) {
        if (!i || strcmp(all[i]->section, all[i - 1]->section) != 0)
            fprintf(to, ".SS %s\n", all[i]->section);
        put_option(to, all[i]);
    }
    fputs(".SH EXIT STATUS\n"
          "0 done, 1 failed, 2 refused (bad options or input), 75 stopped with a checkpoint.\n",
          to);
}

/* With nothing to offer, bash completes the names of files. */
static void write_completion(FILE *to) {
    fputs("# shellcheck shell=bash\n"
          "_distcompute() {\n"
          "    local typed=${COMP_WORDS[COMP_CWORD]} at=1 i offer=\n"
          "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
          "        [[ ${COMP_WORDS[i]} == -- ]] && at=$((i + 1))\n"
          "    done\n"
          "    if ((COMP_CWORD == at)); then\n"
          "        offer='--help --version",
          to);
    for (const dc_command *const *command = dc_commands; *command; command++)
        fprintf(to, " %s", (*command)->name);
    fputs("'\n    elif [[ $typed == -* ]]; then\n        case ${COMP_WORDS[at]} in\n", to);
    for (const dc_command *const *command = dc_commands; *command; command++) {
        fprintf(to, "        %s) offer='", (*command)->name);
        for (dc_option_list option = dc_options_of(*command); *option; option++)
            fprintf(to, " --%s", (*option)->name);
        fputs("' ;;\n", to);
    }
    fputs("        esac\n    else\n        case ${COMP_WORDS[COMP_CWORD - 1]} in\n", to);
    for (int at = 0; at < all_count; at++) {
        const dc_option *option = all[at];
        if (!option->choices)
            continue;
        fprintf(to, "        --%s) offer='", option->name);
        for (int i = 0; option->choices[i]; i++)
            fprintf(to, " %s", option->choices[i]);
        fputs("' ;;\n", to);
    }
    fputs("        esac\n"
          "    fi\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$offer\" -- \"$typed\")\n"
          "}\n"
          "complete -o default -F _distcompute distcompute\n",
          to);
}

static bool save(const char *path, void (*write)(FILE *)) {
    FILE *file = fopen(path, "w");
    if (file)
        write(file);
    if (file && !fclose(file))
        return true;
    perror(path);
    return false;
}

int main(int argc, char **argv) {
    gather_options();
    return !(argc == 3 && save(argv[1], write_man_page) && save(argv[2], write_completion));
}
