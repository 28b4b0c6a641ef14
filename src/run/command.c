#include "run/command.h"

DC_DEFINE_OPTION(dc_opt_output, "Output", "output", DC_TEXT, "PATH", "where the result goes",
                 .traits = DC_INCIDENTAL | DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_force, "General", "force", DC_FLAG, NULL, "replace an existing output",
                 .traits = DC_INCIDENTAL | DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_json, "General", "json", DC_FLAG, NULL,
                 "print the record as JSON, in place of the summary",
                 .traits = DC_INCIDENTAL | DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_record, "General", "record", DC_TEXT, "FILE",
                 "append the record to this file, as one line",
                 .traits = DC_INCIDENTAL | DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_quiet, "General", "quiet", DC_FLAG, NULL,
                 "no progress and no notes; warnings and results stay", .traits = DC_INCIDENTAL);
DC_DEFINE_OPTION(dc_opt_help, "General", "help", DC_FLAG, NULL, "show this text",
                 .traits = DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_version, "General", "version", DC_FLAG, NULL, "show the version",
                 .traits = DC_NOT_IN_STUDY);

const dc_command *dc_command_named(const char *name) {
    const dc_command *const *command = dc_commands;
    while (*command && strcmp(name, (*command)->name) != 0)
        command++;
    return *command;
}

dc_option_list dc_options_of(const dc_command *command) {
    static const dc_option *const common[] = {DC_COMMON_OPTIONS, NULL};
    return command && command->options ? command->options : common;
}

static const dc_option *own_option(const dc_command *command, const char *name) {
    dc_option_list option = dc_options_of(command);
    while (*option && strcmp(name, (*option)->name) != 0)
        option++;
    return *option;
}

bool dc_command_takes(const dc_command *command, const dc_option *option) {
    return own_option(command, option->name) == option;
}

const dc_option *dc_option_named(const dc_command *command, const char *name) {
    const dc_option *found = own_option(command, name);
    for (const dc_command *const *other = dc_commands; *other && !found; other++)
        found = own_option(*other, name);
    return found;
}
