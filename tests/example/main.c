#include "pebble.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void error_at(int line, const char *message, const char *detail) {
    fflush(stdout);
    fprintf(stderr, "line %d: %s%s\n", line, message, detail);
    exit(1);
}

int main(int argc, char **argv) {
    static char source[1 << 16];
    static Program program;
    bool list = argc == 3 && strcmp(argv[1], "-S") == 0;
    if (argc != 2 && !list) {
        fputs("usage: pebble [-S] FILE\n", stderr);
        return 2;
    }
    FILE *file = fopen(argv[argc - 1], "r");
    if (!file) {
        perror(argv[argc - 1]);
        return 2;
    }
    size_t size = fread(source, 1, sizeof source, file);
    fclose(file);
    if (size == sizeof source)
        error_at(1, "file is too long", "");
    compile(source, &program);
    if (list)
        print_listing(&program);
    else
        execute(&program);
    return 0;
}
