#include "base/words.h"
#include "cli/cli.h"

static void print_option(const dc_option *option) {
    const char *letter = option == &dc_opt_output ? "-o, " : option == &dc_opt_help ? "-h, " : "";
    const dc_word left = dc_word_printf("%s--%s %s", letter, option->name,
                                        option->value_name ? option->value_name : "");
    printf("  %-20s %s", left.text, option->help);
    for (int i = 0; option->choices && option->choices[i]; i++)
        printf(i ? " | %s" : "\n                         %s", option->choices[i]);
    if (option->fallback)
        printf(" (default: %s)", option->fallback);
    printf("\n");
}

static void print_options(const dc_command *command) {
    const char *section = "";
    for (dc_option_list option = dc_options_of(command); *option; option++) {
        if (strcmp(section, (*option)->section) != 0)
            printf("\n%s:\n", section = (*option)->section);
        print_option(*option);
    }
}

static void print_overview(void) {
    printf(
        "Usage: [mpirun -np N] distcompute COMMAND [INPUT] [OPTIONS]\n\n"
        "Computes on many GPUs, or on CPUs, mostly with the same bits on any number of ranks.\n");
    for (int i = 0; dc_commands[i]; i++) {
        if (dc_command_headings[i])
            printf("\n%s:\n", dc_command_headings[i]);
        printf("  %-10s %s\n", dc_commands[i]->name, dc_commands[i]->summary);
    }
    print_options(NULL);
    printf("\nExamples:\n");
    for (int i = 0; dc_commands[i]; i++)
        if (dc_command_headings[i])
            printf("  %s\n", dc_commands[i]->examples[0]);
    printf("\nExit codes: 0 done, 1 failed, 2 refused (bad options or input), 75 stopped with a "
           "checkpoint.\n"
           "To go on from a checkpoint: distcompute --resume FOLDER\n"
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
