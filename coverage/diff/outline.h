/* Tells code from comments and spacing in C, C++ and Rust, some lines at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    LANGUAGE_OTHER, /* it is read as C, which may be wrong */
    LANGUAGE_C,     /* with C++, Objective-C and CUDA */
    LANGUAGE_RUST,
} Language;

Language language_of(const char *path);

typedef enum {
    IN_CODE,
    IN_LINE_COMMENT,
    IN_BLOCK_COMMENT,
    IN_QUOTES,
    IN_RAW_STRING,
} Construct;

/* What is open at the start of a line. For a file's first line, set only the language. */
typedef struct {
    Language language;
    Construct construct;
    char closer[260]; /* of quotes or a raw string. Rust allows 255 `#` */
    size_t comment_depth;
    bool is_documentation; /* which in Rust is an attribute, and may be a test or a help text */
    bool in_directive;
    bool is_continued; /* the line before ends in a backslash */
} OpenConstructs;

bool open_constructs_equal(const OpenConstructs *a, const OpenConstructs *b);

/* What matters of some lines. */
typedef struct {
    GString *code; /* without comments, and with one space for any spacing */
    size_t statements;
    ptrdiff_t depth; /* of braces, at the end */
    ptrdiff_t least_depth;
    bool redirects; /* it has a word such as `case` or `else` */
    bool has_directive;
} Outline;

/* `text` is whole lines, each with its '\n'. Moves `open` past them. */
Outline outline_of(const char *text, OpenConstructs *open);
void outline_clear(Outline *outline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outline, outline_clear)
