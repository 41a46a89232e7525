/* pebble: a small compiler to try covfarm on. Its language has integers, variables, functions,
 * `if`, `while` and `print`. It compiles to code for a stack machine, and runs or lists that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    NAME_LIMIT = 31,
    CODE_LIMIT = 4096,
};

typedef enum {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_NAME,
    TOKEN_SYMBOL, /* punctuation or a keyword */
} TokenKind;

typedef struct {
    TokenKind kind;
    char text[NAME_LIMIT + 1];
    int line;
} Token;

typedef struct {
    const char *rest;
    int line;
} Lexer;

typedef enum {
    OP_PUSH,
    OP_LOAD,
    OP_STORE,
    OP_JUMP,
    OP_JUMP_IF_ZERO,
    OP_ENTER, /* begins a function's frame over this many arguments */
    OP_CALL,
    OP_RETURN,
    OP_PRINT,
    OP_DROP,
    OP_HALT,
    OP_ADD, /* from here on: the binary operators */
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_GREATER,
} Opcode;

typedef struct {
    Opcode opcode;
    int64_t operand;
    int line;
} Instruction;

typedef struct {
    Instruction code[CODE_LIMIT];
    int size;
} Program;

/* Prints the message and ends the process with status 1. */
_Noreturn void error_at(int line, const char *message, const char *detail);

Token next_token(Lexer *lexer);
void compile(const char *source, Program *program);

/* Returns the instruction's address. Folds an operator whose operands are constants. */
int emit(Program *program, Instruction instruction);
void print_listing(const Program *program);

int64_t evaluate(Instruction operation, int64_t left, int64_t right);
void execute(const Program *program);
