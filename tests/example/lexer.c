#include "pebble.h"

#include <ctype.h>
#include <string.h>

static void skip_blanks(Lexer *lexer) {
    while (isspace((unsigned char)*lexer->rest) || *lexer->rest == '#') {
        lexer->line += *lexer->rest == '\n';
        lexer->rest += *lexer->rest == '#' ? strcspn(lexer->rest, "\n") : 1;
    }
}

static bool is_keyword(const char *word) {
    static const char *const keywords[] = {"else", "fn", "if", "let", "print", "return", "while"};
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++)
        if (strcmp(word, keywords[i]) == 0)
            return true;
    return false;
}

Token next_token(Lexer *lexer) {
    skip_blanks(lexer);
    const char *start = lexer->rest;
    Token token = {.kind = TOKEN_SYMBOL, .line = lexer->line};
    size_t size = 1;
    if (!*start)
        return (Token){TOKEN_END, "the end", lexer->line};
    if (isdigit((unsigned char)*start)) {
        token.kind = TOKEN_NUMBER;
        size = strspn(start, "0123456789");
    } else if (isalpha((unsigned char)*start)) {
        token.kind = TOKEN_NAME;
        while (isalnum((unsigned char)start[size]) || start[size] == '_')
            size++;
    } else if (strchr("=!", *start) && start[1] == '=') {
        size = 2;
    }
    if (size > NAME_LIMIT)
        error_at(token.line, "word is too long", "");
    memcpy(token.text, start, size);
    lexer->rest += size;
    if (is_keyword(token.text))
        token.kind = TOKEN_SYMBOL;
    return token;
}
