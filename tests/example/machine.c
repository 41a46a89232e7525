#include "pebble.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    STACK_LIMIT = 1 << 16,
    CALL_LIMIT = 1000,
};

typedef struct {
    int64_t return_address;
    int64_t base;
} Frame;

int64_t evaluate(Instruction operation, int64_t left, int64_t right) {
    int64_t result = 0;
    bool overflow = false;
    switch (operation.opcode) {
    case OP_ADD:
        overflow = __builtin_add_overflow(left, right, &result);
        break;
    case OP_SUBTRACT:
        overflow = __builtin_sub_overflow(left, right, &result);
        break;
    case OP_MULTIPLY:
        overflow = __builtin_mul_overflow(left, right, &result);
        break;
    case OP_EQUAL:
        return left == right;
    case OP_UNEQUAL:
        return left != right;
    case OP_LESS:
        return left < right;
    case OP_GREATER:
        return left > right;
    default:
        if (right == 0)
            error_at(operation.line, "division by zero", "");
        overflow = left == INT64_MIN && right == -1;
        if (!overflow)
            result = operation.opcode == OP_DIVIDE ? left / right : left % right;
    }
    if (overflow)
        error_at(operation.line, "overflow", "");
    return result;
}

void execute(const Program *program) {
    static int64_t stack[STACK_LIMIT];
    static Frame frames[CALL_LIMIT];
    Frame *frame = frames;
    int64_t size = 0;
    for (int64_t next = 0;;) {
        Instruction instruction = program->code[next++];
        if (size == STACK_LIMIT || frame == &frames[CALL_LIMIT - 1])
            error_at(instruction.line, "stack overflow", "");
        switch (instruction.opcode) {
        case OP_PUSH:
            stack[size++] = instruction.operand;
            break;
        case OP_LOAD:
            stack[size++] = stack[frame->base + instruction.operand];
            break;
        case OP_STORE:
            stack[frame->base + instruction.operand] = stack[--size];
            break;
        case OP_JUMP:
            next = instruction.operand;
            break;
        case OP_JUMP_IF_ZERO:
            next = stack[--size] ? next : instruction.operand;
            break;
        case OP_ENTER:
            frame->base = size - instruction.operand;
            break;
        case OP_CALL:
            (++frame)->return_address = next;
            next = instruction.operand;
            break;
        case OP_RETURN:
            if (frame == frames)
                return;
            stack[frame->base] = stack[size - 1];
            size = frame->base + 1;
            next = (frame--)->return_address;
            break;
        case OP_PRINT:
            printf("%" PRId64 "\n", stack[--size]);
            break;
        case OP_DROP:
            size--;
            break;
        case OP_HALT:
            return;
        default:
            size--;
            stack[size - 1] = evaluate(instruction, stack[size - 1], stack[size]);
        }
    }
}
