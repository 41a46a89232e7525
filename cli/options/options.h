#pragma once

#include "shared/base/clock.h"
#include "shared/base/error.h"

/* A subcommand's --help. */
typedef struct {
    const char *arguments; /* what follows "covfarm NAME [OPTION...]"; may be NULL */
    const char *summary;
    const char *examples; /* indented lines */
} Usage;

/* Flags for a GOptionEntry, beside GLib's own. Each says that the option's value is a path, or in
 * which case it is one, so that a path in covfarm.conf can start from that file's folder. */
enum {
    OPTION_PATH = 1 << 16,
    OPTION_PATH_IF_SLASH = 1 << 17,      /* a bare name is a program on PATH */
    OPTION_PATH_UNLESS_NUMBER = 1 << 18, /* a number is a job */
    OPTION_PATH_AFTER_EQUALS = 1 << 19,  /* FROM=TO, of which TO is a path here */
};

/* A parser to which further groups of options can be added. `entries` may be NULL. */
GOptionContext *options_new(const Usage *usage, const GOptionEntry *entries);

/* Stands in for g_option_group_add_entries, so that options_find knows the entries. */
void options_add(GOptionGroup *group, const GOptionEntry *entries);

/* A group of those entries, for --help-NAME. `data` goes to their callbacks. */
GOptionGroup *options_group(const char *name, const char *title, const char *help,
                            const GOptionEntry *entries, void *data);

/* By its long name or its letter; NULL if this command has no such option. */
const GOptionEntry *options_find(const char *name);

/* Visits the options on a command line, before it is parsed. `value` may be NULL. */
typedef void OptionVisitor(const GOptionEntry *entry, const char *value, void *context);
void options_each_given(char **argv, OptionVisitor *visit, void *context);

bool options_ask_for_help(char **argv);

/* Handles --help itself. Words that no G_OPTION_REMAINING entry takes are an error. */
bool options_parse(GOptionContext *context, int argc, char **argv, GError **error);

/* The --access option, for an array of entries. */
#define ACCESS_OPTION(path)                                                                        \
    {"access",    0,                                                                               \
     OPTION_PATH, G_OPTION_ARG_FILENAME,                                                           \
     (path),      "The access file (default: $COVFARM_ACCESS)",                                    \
     "FILE"}
/* The entry for the words that belong to no option. */
#define WORDS_OPTION(words)                                                                        \
    {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (words), NULL, NULL}

enum {
    LONGEST_OPTION_S = 20 * 24 * 60 * 60 /* in milliseconds, it fits an int */
};

/* Each checks an option's value, and names the option if it is bad. */
bool option_within(const char *option, int value, int least, int most, GError **error);
bool option_seconds(const char *option, double seconds, Millis *span, GError **error);
bool option_gigabytes(const char *option, double gigabytes, uint64_t *bytes, GError **error);
bool option_folder(const char *option, const char *path, GError **error); /* accepts NULL */
bool option_regex(const char *option, const char *pattern, GError **error);
