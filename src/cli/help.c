#include "base/words.h"
#include "cli/cli.h"

static void print_option(dc_option option) {
    const dc_option_spec *spec = &dc_option_specs[option];
    const char *letter = option == DC_OPT_OUTPUT ? "-o, " : option == DC_OPT_HELP ? "-h, " : "";
    char left[64] = "";
    dc_append(left, sizeof left, "%s--%s %s", letter, spec->name,
              spec->value_name ? spec->value_name : "");
    printf("  %-20s %s", left, spec->help);
    for (int i = 0; spec->choices && spec->choices[i]; i++)
        printf(i ? " | %s" : "\n                         %s", spec->choices[i]);
    if (spec->fallback)
        printf(" (default: %s)", spec->fallback);
    printf("\n");
}

static void print_options(const dc_command *command) {
    const char *section = NULL;
    for (dc_option option = 0; option < DC_OPTIONS; option++) {
        section = dc_option_specs[option].section ? dc_option_specs[option].section : section;
        if (!dc_command_takes(command, option))
            continue;
        if (section)
            printf("\n%s:\n", section);
        section = NULL;
        print_option(option);
    }
}

static void print_overview(void) {
    printf("Usage: [mpirun -np N] distcompute COMMAND [INPUT] [OPTIONS]\n\n"
           "Computes on many GPUs, or on CPUs, with the same bits on any number of ranks.\n\n"
           "Commands:\n");
    for (const dc_command *const *command = dc_commands; *command; command++)
        printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    print_options(NULL);
    printf("\nExamples:\n");
    for (const dc_command *const *command = dc_commands; *command; command++)
        printf("  %s\n", (*command)->examples[0]);
    printf("\nExit codes: 0 done, 1 failed, 2 refused (bad options or input), 75 stopped with a "
           "checkpoint.\n"
           "For a command's options: distcompute COMMAND --help\n");
}

void dc_print_help(const dc_command *command) {
    if (!command) {
        print_overview();
        return;
    }
    if (command->takes_command)
        printf("Usage: distcompute %s [OPTIONS] %s\n", command->name, command->usage);
    else
        printf("Usage: distcompute %s %s%s[OPTIONS]\n", command->name, command->usage,
               *command->usage ? " " : "");
    printf("\n%s: %s.\n%s\n", command->name, command->summary, command->details);
    print_options(command);
    printf("\nExamples:\n");
    for (int i = 0; i < DC_MOST_EXAMPLES && command->examples[i]; i++)
        printf("  %s\n", command->examples[i]);
}
