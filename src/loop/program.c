#include "loop/program.h"

void program_add_symbol(Program *program, const Expr *symbol) {
    map_put(program->ctx, &program->slots, &symbol->id, sizeof symbol->id,
            context_copy(program->ctx, &program->symbols.count, sizeof program->symbols.count));
    VEC_PUSH(program->ctx, program->symbols, symbol);
}

int program_symbol_slot(const Program *program, const Expr *symbol) {
    const int *slot = map_get(&program->slots, &symbol->id, sizeof symbol->id);
    return slot ? *slot : -1;
}
