#include "formula/program.h"

static int append(dc_program *program, const dc_graph *graph, dc_node node,
                  const int *instruction_of) {
    const dc_term *term = &graph->terms[node];
    dc_instruction *next = &program->instructions[program->count];
    *next = (dc_instruction){term->operation, .constant = term->constant};
    if (term->operation == DC_OP_SYMBOL) {
        next->index = *term->operand;
        next->varies = graph->symbols[next->index].varies;
    }
    for (int i = 0; term->operation < DC_OP_CONSTANT && i < 3; i++) {
        next->operand[i] = instruction_of[term->operand[i]];
        next->varies |= program->instructions[next->operand[i]].varies;
    }
    return program->count++;
}

static bool needs_register(const dc_instruction *instruction) {
    return instruction->operation != DC_OP_STORE &&
           !(instruction->operation == DC_OP_SYMBOL && instruction->varies);
}

/* A register is used again after the last instruction that reads it. */
static dc_status place_values(dc_program *program, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    int *last_reader = dc_arena_alloc(&arena, program->count, sizeof *last_reader, error);
    int *spare = dc_arena_alloc(&arena, program->count, sizeof *spare, error), spares = 0;
    if (!last_reader || !spare)
        return error->status;
    dc_instruction *all = program->instructions;
    for (int at = 0; at < program->count; at++)
        for (int i = 0; i < dc_operand_count(all[at].operation); i++)
            last_reader[all[at].operand[i]] = at;
    for (int at = 0; at < program->count; at++) {
        if (needs_register(&all[at]))
            all[at].place = spares ? spare[--spares] : program->registers++;
        for (int i = 0; i < dc_operand_count(all[at].operation); i++) {
            const int source = all[at].operand[i];
            if (last_reader[source] == at && needs_register(&all[source]))
                spare[spares++] = all[source].place;
            if (last_reader[source] == at)
                last_reader[source] = -1;
        }
    }
    if (program->registers > DC_MOST_REGISTERS)
        return dc_refuse(error,
                         "the formula, with any derivatives, needs more than %d values at once",
                         DC_MOST_REGISTERS);
    return DC_OK;
}

dc_status dc_program_of(const dc_graph *graph, const dc_node *results, int count,
                        dc_program *program) {
    DC_SCOPED_ARENA(arena);
    dc_error *error = graph->error;
    *program = (dc_program){
        dc_arena_alloc(graph->arena, graph->count + count, sizeof(dc_instruction), error)};
    int *instruction_of = dc_arena_alloc(&arena, graph->count, sizeof *instruction_of, error);
    const bool *needed = dc_needed_nodes(graph, results, count, &arena);
    if (!needed)
        return error->status;
    for (dc_node node = 0; node < graph->count; node++) {
        if (!needed[node])
            continue;
        const int at = instruction_of[node] = append(program, graph, node, instruction_of);
        for (int result = 0; result < count; result++)
            if (results[result] == node)
                program->instructions[program->count++] =
                    (dc_instruction){DC_OP_STORE, {at, at, at}, result, .varies = true};
    }
    return place_values(program, error);
}

dc_status dc_item_program_of(const dc_graph *graph, const dc_node *results, int count,
                             int variables, dc_item_program *made) {
    dc_program program = {0};
    DC_TRY(dc_program_of(graph, results, count, &program));
    if (program.registers > DC_ITEM_REGISTERS)
        return dc_refuse(graph->error,
                         "the formula, with any derivatives, needs more than %d values at once",
                         DC_ITEM_REGISTERS);
    dc_instruction *all = program.instructions;
    for (dc_instruction *next = all; next < all + program.count; next++) {
        for (int i = 0; i < 3; i++)
            next->operand[i] = all[next->operand[i]].place;
        if (next->operation == DC_OP_SYMBOL && next->index >= variables)
            *next = (dc_instruction){DC_OP_CONSTANT, .place = next->place,
                                     .constant = graph->numbers[next->index]};
    }
    *made = (dc_item_program){all, all, program.count};
    return DC_OK;
}
