/* Which tests a patch can reach, and what of it the index cannot speak for. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "coverage/diff/patch.h"

/* Why a test is chosen, the best reason first. */
typedef enum {
    REASON_CHANGED,   /* its own file is changed, or one that it names */
    REASON_LINE,      /* it runs a changed line, or passes the place of a new one */
    REASON_NEARBY,    /* it runs code that the change may redirect */
    REASON_FILE,      /* it runs some of a file with a change that cannot be judged */
    REASON_UNCERTAIN, /* the index does not know all that it reaches */
    REASON_NONE,
} Reason;

typedef struct {
    uint32_t test;
    Reason reason;
    double rarity; /* the sum, over the edits that it reaches, of its share among their tests */
    uint32_t breadth;
} Choice;

/* Lines as they were numbered before the change; 0 for a whole file. */
typedef struct {
    const char *path; /* borrowed from the patch */
    uint32_t first_line;
    uint32_t last_line;
    const char *remark;
} Finding;

typedef struct {
    GPtrArray *new_tests; /* names that the index lacks, sorted */
    GArray *choices;      /* of Choice: each test that remains, by reason, rarity and breadth */
    guint chosen;         /* how many have a reason */
    GArray *unreached;    /* of Finding, as are the next three */
    GArray *unjudged;
    GArray *moved;   /* files whose lines were followed to the job's text */
    GArray *unnamed; /* files that add tests whose names cannot be worked out */
} Impact;

/* `bundle` is the one that the index came from, or NULL. `root` and the local checkout's `top` are
 * as source_root.h describes them. Ask index_check afterwards. */
Impact *impact_of(TestIndex *index, const Bundle *bundle, const Patch *patch, const char *root,
                  const char *top);
void impact_free(Impact *impact);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Impact, impact_free)
