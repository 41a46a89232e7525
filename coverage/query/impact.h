/* Which tests a patch can reach, and what of it the index cannot speak for. */
#pragma once

#include "coverage/diff/patch.h"
#include "coverage/index/index.h"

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
    GArray *choices;   /* of Choice: every test, by reason, then rarest, then narrowest */
    guint chosen;      /* how many have a reason */
    GArray *unreached; /* of Finding */
    GArray *unjudged;  /* of Finding */
} Impact;

/* `root` and the local checkout's `top` are as source_root.h describes them. Ask index_check
 * afterwards. */
Impact *impact_of(TestIndex *index, const Patch *patch, const char *root, const char *top);
void impact_free(Impact *impact);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Impact, impact_free)
