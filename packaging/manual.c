/* Writes the man page and the completion for bash, from the tables of commands and options. */
#include "run/command.h"

#include <stdio.h>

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
    for (dc_option option = 0; option < DC_OPTIONS; option++)
        if (dc_command_takes(command, option)) {
            fputs(" \\-\\-", to);
            put_roff(to, dc_option_specs[option].name);
        }
    fputs("\n", to);
    for (int i = 0; i < DC_MOST_EXAMPLES && command->examples[i]; i++) {
        fputs(".IP $ 2\n", to);
        put_roff(to, command->examples[i]);
        fputs("\n", to);
    }
}

static void put_option(FILE *to, dc_option option) {
    const dc_option_spec *spec = &dc_option_specs[option];
    if (spec->section)
        fprintf(to, ".SS %s\n", spec->section);
    fprintf(to, ".TP\n\\fB%s\\-\\-",
            option == DC_OPT_OUTPUT ? "\\-o, "
            : option == DC_OPT_HELP ? "\\-h, "
                                    : "");
    put_roff(to, spec->name);
    fprintf(to, "\\fR \\fI%s\\fR\n", spec->value_name ? spec->value_name : "");
    put_roff(to, spec->help);
    for (int i = 0; spec->choices && spec->choices[i]; i++) {
        fputs(i ? " | " : ": ", to);
        put_roff(to, spec->choices[i]);
    }
    if (spec->fallback)
        fprintf(to, " (default: %s)", spec->fallback);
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
    for (dc_option option = 0; option < DC_OPTIONS; option++)
        put_option(to, option);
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
        for (dc_option option = 0; option < DC_OPTIONS; option++)
            if (dc_command_takes(*command, option))
                fprintf(to, " --%s", dc_option_specs[option].name);
        fputs("' ;;\n", to);
    }
    fputs("        esac\n    else\n        case ${COMP_WORDS[COMP_CWORD - 1]} in\n", to);
    for (const dc_option_spec *spec = dc_option_specs; spec < dc_option_specs + DC_OPTIONS;
         spec++) {
        if (!spec->choices)
            continue;
        fprintf(to, "        --%s) offer='", spec->name);
        for (int i = 0; spec->choices[i]; i++)
            fprintf(to, " %s", spec->choices[i]);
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
    return !(argc == 3 && save(argv[1], write_man_page) && save(argv[2], write_completion));
}
