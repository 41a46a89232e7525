/* Recursive descent, emitting code in the same pass. */
#include "pebble.h"

#include <stdlib.h>
#include <string.h>

enum {
    SCOPE_LIMIT = 64
};

typedef struct {
    Token name;
    int address;
    int parameters;
} Symbol;

typedef struct {
    Symbol symbols[SCOPE_LIMIT];
    int size;
} Scope;

typedef struct {
    Lexer lexer;
    Token token;
    Program *program;
    Scope functions;
    Scope variables; /* a variable's place here is its slot in the frame */
} Parser;

static Token advance(Parser *parser) {
    Token taken = parser->token;
    parser->token = next_token(&parser->lexer);
    return taken;
}

static bool take(Parser *parser, const char *symbol) {
    if (strcmp(parser->token.text, symbol) != 0)
        return false;
    advance(parser);
    return true;
}

static void expect(Parser *parser, const char *symbol) {
    if (!take(parser, symbol))
        error_at(parser->token.line, "expected ", symbol);
}

static int put(Parser *parser, Opcode opcode, int64_t operand) {
    return emit(parser->program, (Instruction){opcode, operand, parser->token.line});
}

static void land_here(Parser *parser, int jump) {
    parser->program->code[jump].operand = parser->program->size;
}

static Symbol *declare(Scope *scope, Token name) {
    if (name.kind != TOKEN_NAME)
        error_at(name.line, "expected a name, not ", name.text);
    if (scope->size == SCOPE_LIMIT)
        error_at(name.line, "too many names", "");
    scope->symbols[scope->size] = (Symbol){.name = name};
    return &scope->symbols[scope->size++];
}

static int find(const Scope *scope, Token name) {
    for (int i = scope->size - 1; i >= 0; i--)
        if (strcmp(scope->symbols[i].name.text, name.text) == 0)
            return i;
    error_at(name.line, "unknown name ", name.text);
}

static void expression(Parser *parser, int least_precedence);

static void call(Parser *parser, Token name) {
    const Symbol *function = &parser->functions.symbols[find(&parser->functions, name)];
    int arguments = 0;
    for (; !take(parser, ")"); arguments++) {
        if (arguments)
            expect(parser, ",");
        expression(parser, 0);
    }
    if (arguments != function->parameters)
        error_at(name.line, "wrong number of arguments for ", name.text);
    put(parser, OP_CALL, function->address);
}

static void operand(Parser *parser) {
    if (take(parser, "(")) {
        expression(parser, 0);
        expect(parser, ")");
    } else if (take(parser, "-")) {
        put(parser, OP_PUSH, 0);
        operand(parser);
        put(parser, OP_SUBTRACT, 0);
    } else {
        Token token = advance(parser);
        if (token.kind == TOKEN_NUMBER)
            put(parser, OP_PUSH, strtoll(token.text, NULL, 10));
        else if (token.kind != TOKEN_NAME)
            error_at(token.line, "expected a value, not ", token.text);
        else if (take(parser, "("))
            call(parser, token);
        else
            put(parser, OP_LOAD, find(&parser->variables, token));
    }
}

static void expression(Parser *parser, int least_precedence) {
    static const struct {
        const char *symbol;
        Opcode opcode;
        int precedence;
    } operators[] = {
        {"==", OP_EQUAL, 0},   {"!=", OP_UNEQUAL, 0}, {"<", OP_LESS, 0},
        {">", OP_GREATER, 0},  {"+", OP_ADD, 1},      {"-", OP_SUBTRACT, 1},
        {"*", OP_MULTIPLY, 2}, {"/", OP_DIVIDE, 2},   {"%", OP_REMAINDER, 2},
    };
    operand(parser);
    for (size_t i = 0; i < sizeof operators / sizeof *operators;) {
        if (operators[i].precedence >= least_precedence && take(parser, operators[i].symbol)) {
            expression(parser, operators[i].precedence + 1);
            put(parser, operators[i].opcode, 0);
            i = 0;
        } else {
            i++;
        }
    }
}

static void statement(Parser *parser);

static void block(Parser *parser) {
    int outer = parser->variables.size;
    expect(parser, "{");
    while (!take(parser, "}"))
        statement(parser);
    for (; parser->variables.size > outer; parser->variables.size--)
        put(parser, OP_DROP, 0);
}

static void conditional(Parser *parser) {
    expression(parser, 0);
    int skip = put(parser, OP_JUMP_IF_ZERO, 0);
    block(parser);
    if (take(parser, "else")) {
        int over = put(parser, OP_JUMP, 0);
        land_here(parser, skip);
        block(parser);
        skip = over;
    }
    land_here(parser, skip);
}

static void loop(Parser *parser) {
    int start = parser->program->size;
    expression(parser, 0);
    int leave = put(parser, OP_JUMP_IF_ZERO, 0);
    block(parser);
    put(parser, OP_JUMP, start);
    land_here(parser, leave);
}

static void simple_statement(Parser *parser) {
    if (take(parser, "print")) {
        expression(parser, 0);
        put(parser, OP_PRINT, 0);
    } else if (take(parser, "return")) {
        expression(parser, 0);
        put(parser, OP_RETURN, 0);
    } else {
        bool is_new = take(parser, "let");
        Token name = advance(parser);
        expect(parser, "=");
        expression(parser, 0);
        if (is_new)
            declare(&parser->variables, name); /* its value stays on the stack */
        else
            put(parser, OP_STORE, find(&parser->variables, name));
    }
    expect(parser, ";");
}

static void statement(Parser *parser) {
    if (take(parser, "if"))
        conditional(parser);
    else if (take(parser, "while"))
        loop(parser);
    else
        simple_statement(parser);
}

static void function(Parser *parser) {
    int over = put(parser, OP_JUMP, 0);
    Symbol *symbol = declare(&parser->functions, advance(parser));
    Scope outer = parser->variables;
    parser->variables.size = 0;
    expect(parser, "(");
    for (; !take(parser, ")"); symbol->parameters++) {
        if (symbol->parameters)
            expect(parser, ",");
        declare(&parser->variables, advance(parser));
    }
    symbol->address = put(parser, OP_ENTER, symbol->parameters);
    block(parser);
    put(parser, OP_PUSH, 0);
    put(parser, OP_RETURN, 0);
    parser->variables = outer;
    land_here(parser, over);
}

void compile(const char *source, Program *program) {
    Parser parser = {.lexer = {source, 1}, .program = program};
    advance(&parser);
    while (parser.token.kind != TOKEN_END) {
        if (take(&parser, "fn"))
            function(&parser);
        else
            statement(&parser);
    }
    put(&parser, OP_HALT, 0);
}
