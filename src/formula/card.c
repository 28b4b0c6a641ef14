#include "formula/card.h"

#include "formula/graph.h"
#include "formula/source.h"
#include "mpi/agree.h"

#include <stdlib.h>

enum { REAL = sizeof(double) };

static char *source_of(const dc_formula_code *code, const bool *varies, const dc_card_frame *frame,
                       dc_error *error) {
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (file) {
        fprintf(file, "%s#define DC_NUMBER %s\n", frame->settings,
                frame->arithmetic == DC_QUICK_SINGLE ? "float" : "double");
        dc_write_card_source(file, code, varies, frame->arithmetic);
        fprintf(file, "#include \"%s\"\n", frame->header);
    }
    if (!file || fclose(file))
        dc_error_set(error, DC_FAILED, "its source found no memory");
    return text;
}

/* The ranks whose cards are of the kind of the root's load what that compiles. */
static dc_status compile_on(int root, dc_team *team, dc_device *device, const dc_card_frame *frame,
                            dc_formula_code *code, const bool *varies) {
    DC_SCOPED_ARENA(arena);
    const dc_compiler *compiler = device->backend->compiler;
    dc_error *error = &team->error;
    enum { KIND, BYTES };
    int64_t shared[] = {[KIND] = compiler->kind_of(device), [BYTES] = 0};
    void *binary = NULL;
    if (team->rank == root) {
        char *source = source_of(code, varies, frame, error);
        if (!error->status)
            binary =
                compiler->compile((int)shared[KIND], source, frame->arithmetic == DC_QUICK_SINGLE,
                                  &shared[BYTES], &arena, error);
        free(source);
    }
    dc_team_broadcast(team, root, shared, sizeof shared);
    if (team->rank != root)
        binary = dc_arena_alloc(&arena, shared[BYTES], 1, error);
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, root, binary, shared[BYTES]);
    if (shared[KIND] == compiler->kind_of(device))
        code->card_kernel = compiler->load(device, binary, error);
    return dc_team_agree(team);
}

dc_status dc_card_compile(dc_team *team, dc_device *device, const dc_card_frame *frame,
                          dc_formula_code *code, dc_card_numbers *numbers, dc_arena *arena) {
    const dc_program *program = &code->program;
    bool *varies = numbers->varies =
        dc_arena_alloc(arena, program->count, sizeof *varies, &team->error);
    numbers->pinned = dc_device_alloc(device, DC_PINNED_MEMORY, (int64_t)program->count * REAL);
    code->known = dc_device_alloc(device, DC_DEVICE_MEMORY, (int64_t)program->count * REAL);
    if (dc_agree_on_device(team, device) || !varies)
        return team->error.status;
    for (int at = 0; at < program->count; at++) {
        const dc_instruction *next = &program->instructions[at];
        varies[at] = next->operation == DC_OP_SYMBOL ? code->places[next->index] >= 0
                                                     : next->operation == DC_OP_STORE;
        for (int i = 0; i < dc_operand_count(next->operation); i++)
            varies[at] |= varies[next->operand[i]];
    }
    for (;;) {
        const int64_t root =
            dc_team_allreduce_integer(team, DC_MIN, code->card_kernel ? team->size : team->rank);
        if (root == team->size)
            return DC_OK;
        DC_TRY(compile_on((int)root, team, device, frame, code, varies));
    }
}

void dc_card_send_numbers(dc_device *device, const dc_formula_code *code,
                          const dc_card_numbers *numbers) {
    double *value = numbers->pinned;
    for (int at = 0; at < code->program.count; at++) {
        const dc_instruction *next = &code->program.instructions[at];
        const int *from = next->operand;
        if (numbers->varies[at])
            value[at] = 0;
        else if (next->operation == DC_OP_CONSTANT)
            value[at] = next->constant;
        else if (next->operation == DC_OP_SYMBOL)
            value[at] = code->numbers[next->index];
        else
            value[at] = dc_operate(next->operation, value[from[0]], value[from[1]], value[from[2]]);
    }
    dc_upload(device, DC_STREAM_COMPUTE, code->known, value, (int64_t)code->program.count * REAL);
}
