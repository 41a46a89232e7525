#include "pebble.h"

#include <inttypes.h>
#include <stdio.h>

int emit(Program *program, Instruction instruction) {
    Instruction *end = &program->code[program->size];
    if (instruction.opcode >= OP_ADD && end[-1].opcode == OP_PUSH && end[-2].opcode == OP_PUSH) {
        end[-2].operand = evaluate(instruction, end[-2].operand, end[-1].operand);
        return --program->size - 1;
    }
    if (program->size == CODE_LIMIT)
        error_at(instruction.line, "program is too long", "");
    *end = instruction;
    return program->size++;
}

void print_listing(const Program *program) {
    static const char *const names[] = {
        "push", "load", "store", "jump", "jz",  "enter", "call", "return", "print", "drop",
        "halt", "add",  "sub",   "mul",  "div", "rem",   "eq",   "ne",     "lt",    "gt",
    };
    for (int i = 0; i < program->size; i++) {
        const Instruction *instruction = &program->code[i];
        printf("%d %s", i, names[instruction->opcode]);
        if (instruction->opcode <= OP_CALL)
            printf(" %" PRId64, instruction->operand);
        putchar('\n');
    }
}
