/* What each kind of edit does to fingerprints. A case names the functions that must differ, for
 * safety, and some that must not, for the saving. */
#include "tests/unit/small_programs.h"

#define MAIN "int main(void) { return 0; }\n"

static const EditCase code_cases[] = {
    {"statements-constants-macros-types",
     .source = "#define LIMIT EDIT(10, 11)\n"
               "struct pair { EDIT(int, long) first; int second; };\n"
               "APART int statement(int x) { EDIT(, puts(\"new\");) return x; }\n"
               "APART int constant(int x) { return x * EDIT(1234, 1235); }\n"
               "APART int macro(int x) { return x + LIMIT; }\n"
               "APART int type(struct pair *p) { return p->second; }\n"
               "APART int one(void) { return puts(\"one\"); }\n"
               "APART int two(void) { return puts(\"two\"); }\n"
               "APART int callee(void) { return EDIT(one, two)() + 1; }\n"
               "APART static int near_one(int x) { return x + 1; }\n"
               "APART static int near_two(int x) { return x + 2; }\n"
               "APART int static_callee(int x) { return EDIT(near_one, near_two)(x); }\n"
               "int putchar(int), toascii(int);\n"
               "APART int import(int x) { return EDIT(putchar, toascii)(x); }\n"
               "APART int message(void) { return puts(EDIT(\"old text\", \"a new text\")); }\n"
               "APART double number(double x) { return x * EDIT(1.2345678, 1.2345679); }\n"
               "APART int caller(int x) { return statement(x) + constant(x) + near_one(x); }\n"
               "int main(int count) { return caller(count); }\n",
     .flags = "-fno-builtin", .in_every_way = true,
     .code = "statement constant macro type callee static_callee import",
     .either = "message number", .same = "a.c:near_one a.c:near_two caller main"},
    {"blank-lines",
     .source = "#ifdef EDITED\n#line 500\n#endif\nAPART int f(void) { return puts(\"f\"); }\n" MAIN,
     .same = "f main"},
    {"line-numbers",
     .source = "APART int above(void) { return __LINE__; }\n#ifdef EDITED\n#line 500\n#endif\n"
               "APART int below(void) { return __LINE__; }\n" MAIN,
     .code = "below", .same = "above main"},
    {"inlining",
     .source = "INLINED int small(int x) { return x * EDIT(3, 1000); }\n"
               "INLINED int steady(int x) { return x + 1; }\n"
               "APART int direct(int x) { return small(x) + steady(x); }\n"
               "APART int bystander(int x) { return steady(x); }\n"
               /* Entering this one need not change any counter. */
               "UNCOUNTED APART int plain(int x) { return x > 5 ? steady(x) : puts(\"\") + EDIT(7, "
               "8); }\n"
               "UNCOUNTED APART static int deeper(int x) { return small(x); }\n"
               "UNCOUNTED APART static int deep(int x) { return deeper(x) + 1; }\n"
               "APART int of_plain(int x) { return plain(x); }\n"
               "APART int of_deep(int x) { return deep(x); }\n" MAIN,
     .code = "direct", .data = "of_plain of_deep", .same = "a.c:small a.c:steady bystander"},
    /* APART would give each function a section of its own. */
    {"calls-without-relocations",
     .source = "#define NEAR __attribute__((noinline, used)) static int\n"
               "NEAR one(int x) { return x + 1; }\nNEAR two(int x) { return x + 2; }\n"
               "UNCOUNTED NEAR plain(int x) { return x * EDIT(11, 13); }\n"
               "NEAR jump(int x) { return plain(x); }\n"
               "NEAR grown(int x) { EDIT(, puts(\"more\");) return x; }\n"
               "NEAR call(int x) { return EDIT(one, two)(x) + 1; }\n"
               "NEAR steady(int x) { return one(x) + grown(x) + call(x); }\n" MAIN,
     .flags = "-fno-function-sections", .in_every_way = true, .code = "a.c:call a.c:grown",
     .data = "a.c:jump", .same = "a.c:steady a.c:one"},
    {"counters-of-an-inlined-function",
     .source = "INLINED int small(int x) { EDIT(, if (0) x++;) return x; }\n"
               "APART int f(int x) { return small(x); }\n" MAIN,
     .code = "f a.c:small", .same = "main"},
    {"callee-loses-its-counters",
     .source = "EDIT(, UNCOUNTED) APART int g(void) { return puts(\"g\"); }\n"
               "APART int f(void) { return g() + 1; }\n" MAIN,
     .either = "f g"},
    {"jump-tables",
     .source =
         "#define CASES(a, b) switch (x) { case a: puts(\"a\"); case 2: puts(\"c\"); x++;"
         " case 3: puts(\"d\"); case b: puts(\"b\"); x--; case 4: puts(\"e\"); case 5: "
         "puts(\"f\"); }\n"
         "APART int swapped(int x) { CASES(EDIT(0, 1), EDIT(1, 0)) return x; }\n"
         "APART int moved(int x) { CASES(0, 1) return -x; }\n"
         "APART int grown(int x) { EDIT(, puts(\"more\");) CASES(0, 1) return x + 1; }\n" MAIN,
     .only = "x86-*", .code = "swapped grown", .same = "moved main"},
    {"weak-function-overridden-by-one-without-counters",
     .source = "__attribute__((weak)) int hook(void) { return 1; }\n"
               "APART int f(void) { return hook(); }\n" MAIN,
     .other = "UNCOUNTED int hook(void) { return EDIT(2, 3); }\n", .data = "f"},
    {"new-override",
     .source = "__attribute__((weak)) int hook(void) { return 1; }\n"
               "APART int f(void) { return hook(); }\n" MAIN,
     .other = "EDIT(, int hook(void) { return 2; })\n", .either = "hook"},
    {"static-functions-of-one-name",
     .source = "UNCOUNTED APART static int helper(void) { return puts(\"1\"); }\n"
               "APART static int twin(void) { return puts(\"1\"); }\n"
               "APART int first(void) { return helper() + twin(); }\n" MAIN,
     .other = "UNCOUNTED APART static int helper(void) { return puts(\"2\") + EDIT(2, 3); }\n"
              "APART static int twin(void) { return puts(\"2\") + EDIT(2, 3); }\n"
              "APART int second(void) { return helper() + twin(); }\n",
     .code = "a.c:twin", .data = "second", .same = "first"},
    {"folded-functions",
     .source = "UNCOUNTED APART int one(int x) { return x + 1; }\n"
               "UNCOUNTED APART int two(int x) { return x + EDIT(1, 2); }\n"
               "APART void *f(void) { return one; }\nAPART void *g(void) { return two; }\n" MAIN,
     .only = "x86-pie-O2-lld", .either = "f g", .same = "main"},
    {"cold-part",
     .source =
         "__attribute__((cold)) void perror(const char *);\nvoid exit(int);\n"
         "__attribute__((used, retain)) int f(int x) {\n"
         "    if (x > 9) { perror(\"a\"); perror(\"b\"); exit(EDIT(3, 4)); } return x; }\n" MAIN,
     .flags = "-mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=0", .only = "*-O2-*",
     .data = "f", .same = "main"},
    {"basic-block-sections",
     .source = "APART int f(int x) { if (x > 9) return puts(\"a\") + EDIT(3, 4); return x; }\n"
               "APART int g(int x) { return f(x) + 1; }\n" MAIN,
     .flags = "-fbasic-block-sections=all", .only = "x86-pie-O2-lld", .data = "f", .same = "g"},
    {"assembly-that-runs-on",
     .source = "__asm__(\".text; .type top,@function; top: mov $1, %eax; .size top,.-top;\"\n"
               "        \".type rest,@function; rest: add $\" EDIT(\"2\", \"3\") \", %eax; ret; "
               ".size rest,.-rest\");\n"
               "int top(void);\nAPART int f(void) { return top(); }\n" MAIN,
     .only = "x86-*", .data = "f", .same = "main"},
    {"instruction-that-is-not-understood",
     .source = "APART void odd(void) { __asm__(\".byte 0x06\"); }\n"
               "APART int f(void) { return EDIT(1, 2); }\n" MAIN,
     .only = "x86-*", .code = "f", .data = "odd", .same = "main"},
    {"unwind-table",
     .source = "APART int f(void) { __asm__(\".cfi_undefined \" EDIT(\"12\", \"13\")); return "
               "puts(\"f\") + 1; }\n" MAIN,
     .code = "f", .same = "main"},
    {"link-time-optimisation",
     .source = "int g(int);\nAPART int f(int x) { return g(x); }\nAPART int h(void) { return "
               "puts(\"h\"); }\n" MAIN,
     .other = "APART static int k(int x) { return x * EDIT(11, 13); }\nint g(int x) { return k(x) "
              "+ 1; }\n",
     .flags = "-flto -fuse-ld=lld-19", .only = "x86-pie-O2-lld", .either = "f", .same = "h main"},
    {"thin-link-time-optimisation",
     .source = "int g(int);\nAPART int f(int x) { return g(x); }\nAPART int h(void) { return "
               "puts(\"h\"); }\n" MAIN,
     .other = "__attribute__((noinline)) static int k(int x) { return x * EDIT(11, 13); }\n"
              "int g(int x) { return k(x) + 1; }\n",
     .flags = "-flto=thin -fuse-ld=lld-19", .only = "x86-pie-O2-lld", .code = "a.c:k",
     .same = "h main"},
    {"records-that-are-not-loaded",
     .source = "APART int f(int a, int b) { return a && b ? EDIT(5, 6) : 0; }\n"
               "APART int g(int a, int b) { return a || b ? f(a, b) : 0; }\n" MAIN,
     .flags = "-fcoverage-mcdc -mllvm -profile-correlate=binary", .only = "x86-*-lld", .code = "f",
     .same = "g"},
    {"entry-counters-of-ir-instrumentation",
     .source = "APART int f(int x) { return puts(\"f\") * EDIT(11, 13); }\n"
               "APART int g(int (*h)(int)) { return h(1) + f(2); }\n" MAIN,
     .flags = "-fno-profile-instr-generate -fno-coverage-mapping -fprofile-generate -mllvm "
              "-pgo-instrument-entry",
     .only = "x86-pie-O2-lld", .code = "f", .same = "g"},
};

static const EditCase data_cases[] = {
    {"tables",
     .source = "const int values[4] = {1, 2, 3, EDIT(4, 5)};\n"
               "const char *const words[] = {\"one\", EDIT(\"two\", \"too\")};\n"
               "const char *const steady[] = {\"three\", \"four\", \"\"};\n"
               "int start = EDIT(1, 2), room[EDIT(10, 11)], left, right;\n"
               "__thread int own = EDIT(3, 4), own_room[EDIT(2, 3)], own_steady;\n"
               "APART int one(void) { return 1; }\nAPART int two(void) { return 2; }\n"
               "APART int three(void) { return EDIT(3, 4); }\n"
               "int (*const calls[])(void) = {one, EDIT(one, two)}, (*const named[])(void) = {one, "
               "three};\n"
               "APART int table(int i) { return values[i]; }\n"
               "APART const char *word(int i) { return words[i]; }\n"
               "APART const char *steady_word(int i) { return steady[i]; }\n"
               "APART int first_value(void) { return start; }\n"
               "APART int *size(void) { return room; }\n"
               "APART int variable(void) { return EDIT(left, right); }\n"
               "APART int thread_value(void) { return own; }\n"
               "APART int *thread_size(void) { return own_room; }\n"
               "APART int thread_steady(void) { return own_steady; }\n"
               "APART int slot(int i) { return calls[i](); }\n"
               "APART int steady_slot(int i) { return named[i](); }\n" MAIN,
     .flags = "-fno-common -mno-global-merge", .only = "x86-*", .in_every_way = true,
     .data = "table word first_value size variable thread_value thread_size", .either = "slot",
     .same = "steady_word thread_steady steady_slot one main"},
    {"tables-on-aarch64",
     "static const int closed[4] = {1, 2, 3, EDIT(4, 5)};\n"
     "const char *const words[] = {\"one\", EDIT(\"two\", \"too\")};\n"
     "__thread int own = EDIT(3, 4);\nint left, right;\n"
     "APART int table(int i) { return closed[i]; }\n"
     "APART const char *word(int i) { return words[i]; }\n"
     "APART int variable(void) { return EDIT(left, right); }\n"
     "APART int thread_value(void) { return own; }\n"
     "APART int message(void) { return puts(\"steady\"); }\n" MAIN,
     .only = "aarch64-*", .in_every_way = true, .either = "table word variable thread_value",
     .same = "main"},
    {"static-table",
     .source = "static const int table[4] = {1, 2, 3, EDIT(4, 5)};\n"
               "APART int f(int i) { return table[i]; }\nAPART int g(void) { return puts(\"g\"); "
               "}\n" MAIN,
     .data = "f", .same = "main"},
    {"static-variable-that-an-immediate-is-stored-in",
     .source = "static volatile int first = 1, second = EDIT(2, 3), third = 4;\n"
               "APART int all(void) { return first + second + third; }\n"
               "APART int f(void) { return second == 100000; }\nAPART int g(void) { return third "
               "== 100000; }\n" MAIN,
     .only = "x86-pie-O2-lld", .data = "f", .same = "g"},
    {"pointer-past-the-end",
     .source = "static const int table[64] = {EDIT(1, 2)}, next[64] = {3};\n"
               "APART const int *start(int i) { return i ? table : next; }\n"
               "APART const int *end(void) { return table + 64; }\n"
               "const int *const stored = table + 64;\nAPART const void *indirect(void) { return "
               "&stored; }\n" MAIN,
     .data = "end indirect"},
    {"index-from-before-the-start",
     .source = "static const int before[256] = {3}, table[26] = {EDIT(1, 2)};\n"
               "APART const int *start(int i) { return i ? before : table; }\n"
               "APART int letter(long c) { return table[c - 'a']; }\n"
               "APART const int *base(void) { return table - 'a'; }\n" MAIN,
     .only = "x86-*", .data = "letter base"},
    {"address-far-outside",
     .source = "__attribute__((used, retain)) const int before[9000] = {3};\n"
               "static const int table[26] = {EDIT(1, 2)};\n"
               "APART const int *base(void) { return table - 4000; }\n" MAIN,
     .only = "x86-pie-O2-lld", .changes_common = true},
    {"middle-of-an-unnamed-constant",
     .source = "#define TEXT EDIT(\"ab\\0cd\\0ef\", \"ab\\0cd\\0eg\")\n"
               "APART const char *whole(void) { return TEXT; }\n"
               "APART const char *middle(void) { return TEXT + 1; }\n"
               "const char *const stored = TEXT;\nAPART const void *indirect(void) { return "
               "&stored; }\n" MAIN,
     .data = "whole middle indirect"},
    {"end-of-a-string",
     .source = "APART const char *end(void) { return EDIT(\"abc\", \"abd\") + 4; }\n" MAIN,
     .only = "x86-pie-O2-lld", .either = "end"},
    {"strings-that-share-their-ends",
     .source = "const char *const stored[] = {EDIT(\"\\1long tail\", \"\\1long tall\")};\n"
               "APART const void *whole(void) { return stored; }\n"
               "APART const char *tail(void) { return EDIT(\"tail\", \"tall\"); }\n"
               "APART const void *wide(void) { return EDIT(L\"wide\", L\"wida\"); }\n" MAIN,
     .flags = "-Wl,-O2", .data = "whole tail wide"},
    {"table-made-from-a-switch",
     .source =
         "APART int f(int x) { switch (x) { case 0: return 7; case 1: return 19; case 2: return 4;"
         " case 3: return EDIT(88, 89); } return 0; }\n"
         "UNCOUNTED APART const char *name(int x) { switch (x) { case 0: return \"a\"; case 1: "
         "return \"bc\";"
         " case 2: return EDIT(\"de\", \"df\"); case 3: return \"g\"; } return \"\"; }\n"
         "APART int g(int x) { return puts(name(x)); }\n" MAIN,
     .only = "*-pie-O2-*", .either = "f g"},
    {"cycles",
     .source = "struct link { const struct link *next; int value; };\n"
               "extern const struct link a, b, c, x, y;\n"
               "const struct link a = {&b, 1}, b = {&c, 1}, c = {EDIT(&a, &b), 1};\n"
               "#ifdef EDITED\nconst struct link y = {&x, 2}, x = {&y, 1};\n"
               "#else\nconst struct link x = {&y, 1}, y = {&x, 2};\n#endif\n"
               "APART const void *rewired(void) { return &a; }\n"
               "APART const void *reordered(void) { return &x; }\n"
               "APART const void *entered(void) { return EDIT(&x, &y); }\n" MAIN,
     .only = "x86-*", .data = "rewired entered", .same = "reordered"},
    {"variables-reached-from-one-base",
     .source = "static int first = 1, second = 2, third = EDIT(3, 4);\n"
               "APART void set(int x) { first = x; second = x + 1; third = x + 2; }\n"
               "APART int sum(void) { return first + second + third; }\n" MAIN,
     .flags = "-O3 -mglobal-merge", .only = "aarch64-*-O2-*", .data = "sum"},
};

static const EditCase class_cases[] = {
    {"overrides-thunks-and-exceptions",
     .source =
         "struct Base { virtual int f(); virtual int g(); };\n"
         "struct Side { virtual int h(); };\n"
         "struct New : Base { EDIT(, int g();) int f(); };\n"
         "struct Old : Base { int f(); };\n"
         "struct Wide { virtual int w(); long pad[EDIT(1, 2)]; };\n"
         "struct Both : Wide, Side { int h(); };\n"
         "int Base::f() { return 1; }\nint Base::g() { return 2; }\nint Side::h() { return 3; }\n"
         "int New::f() { return 4; }\nEDIT(, int New::g() { return 5; })\n"
         "int Old::f() { return EDIT(6, 7); }\nint Wide::w() { return 8; }\n"
         "APART int Both::h() { return puts(\"h\"); }\n"

         "C APART void *overridden() { return new New; }\nC APART void *edited() { return new Old; "
         "}\n"
         "C APART void *thunk() { return new Both; }\n"
         "C APART int virtual_call(Base *b) { return b->g(); }\n"
         "struct A {}; struct B {}; struct Error : EDIT(A, B) {};\n"
         "C APART void thrower() { throw Error(); }\n"
         "C APART int catcher(void (*f)()) { try { f(); } catch (EDIT(A, B) &) { return 1; } "
         "return 0; }\n"
         "C APART int steady(void (*f)()) { try { f(); } catch (A &) { return 1; } return 0; "
         "}\n" MAIN,
     .is_cxx = true, .only = "x86-*", .code = "_ZN3Old1fEv",
     .either = "overridden thunk thrower catcher", .same = "edited virtual_call steady main"},
    {"constructor-variants",
     .source =
         "struct Root { int r; APART Root() : r(EDIT(1, 2)) {} };\n"
         "struct Leaf : virtual Root { int l; APART Leaf(); };\nLeaf::Leaf() : l(EDIT(3, 4)) {}\n"
         "C APART int make() { Leaf leaf; return leaf.l; }\n" MAIN,
     .is_cxx = true, .code = "_ZN4RootC2Ev _ZN4LeafC1Ev", .same = "make"},
    {"virtual-destructor",
     .source = "struct Thing { virtual ~Thing(); };\nAPART Thing::~Thing() { puts(EDIT(\"a\", "
               "\"b\")); }\n"
               "C APART void *make() { return new Thing; }\n" MAIN,
     .is_cxx = true, .only = "*-O2-*", .data = "_ZN5ThingD2Ev", .same = "main"},
};

#define OPTION                                                                                     \
    "struct Option { APART Option(const char *name) { puts(name); } };\nOption "                   \
    "first(\"first\");\n"

#define LIBRARY "-fPIC -shared -Wno-unused-command-line-argument"

static const EditCase common_cases[] = {
    {"new-initialiser", .source = OPTION "EDIT(, Option second(\"second\");)\n" MAIN,
     .is_cxx = true, .same = "main", .changes_common = true},
    {"argument-of-an-initialiser", .source = OPTION "Option second(EDIT(\"a\", \"b\"));\n" MAIN,
     .is_cxx = true, .only = "*-O0-*", .changes_common = true},
    /* The optimiser runs this initialiser, and stores its counts as the counters' first values. */
    {"counts-made-by-the-compiler",
     .source = "static int f(int n) { if (n > 5) return 1; return 1; }\n"
               "int value = f(EDIT(1, 7));\n" MAIN,
     .is_cxx = true, .flags = "-O1", .same = "main", .changes_common = true},
    {"table-beside-that-of-the-runtime",
     .source = "APART const char *f(int i) {\n"
               "  const char *all[] = {\"a\", \"b\", \"c\", \"d\", EDIT(\"e\", \"f\")};\n"
               "  return all[i];\n}\n" MAIN,
     .flags = "-O0", .only = "x86-pie-*-bfd", .data = "f", .same = "main"},
    {"counted-function-under-an-initialiser",
     .source =
         "const int table[] = {1, EDIT(2, 3)};\nC APART int look(int i) { return table[i]; }\n"
         "C int getchar();\nint value = look(getchar());\n" MAIN,
     .is_cxx = true, .data = "look"},
    {"function-becomes-a-constructor",
     .source = "EDIT(, __attribute__((constructor))) APART void f(void) { puts(\"f\"); }\n" MAIN,
     .changes_common = true},
    {"order-of-constructors",
     .source = "__attribute__((constructor(EDIT(200, 400)))) void f(void) { puts(\"f\"); }\n"
               "__attribute__((constructor(300))) void g(void) { puts(\"g\"); }\n" MAIN,
     .same = "f g", .changes_common = true},
    {"finaliser",
     .source = "APART void last(void) { puts(EDIT(\"a\", \"b\")); }\n"
               "__attribute__((destructor)) void f(void) { last(); }\n" MAIN,
     .data = "last", .same = "f"},
    {"destructor-of-a-global",
     .source = "APART void last() { puts(EDIT(\"a\", \"b\")); }\n"
               "struct Thing { APART ~Thing() { last(); } } thing;\n" MAIN,
     .is_cxx = true, .data = "_Z4lastv"},
    {"exit-handler-of-a-constructor",
     .source = "int atexit(void (*)(void));\nAPART void last(void) { puts(EDIT(\"a\", \"b\")); }\n"
               "__attribute__((constructor)) void f(void) { atexit(last); }\n" MAIN,
     .data = "last", .same = "f"},
    {"main-without-counters",
     .source = "UNCOUNTED int main(void) { return EDIT(0, 1); }\nAPART void f(void) {}\n",
     .changes_common = true},
    {"linker-set",
     .source =
         "#define ENTRY __attribute__((used, retain, section(\"entries\"))) static const int\n"
         "ENTRY a = 1; EDIT(, ENTRY b = 2;)\nextern const int __start_entries[], "
         "__stop_entries[];\n"
         "APART long count(void) { return __stop_entries - __start_entries; }\n" MAIN,
     .changes_common = true},
    {"needed-library", .source = MAIN, .edited_flags = "-Wl,--no-as-needed -lm", .only = "x86-*",
     .changes_common = true},
    {"counted-export",
     .source =
         "int value = 1;\nAPART int f(void) { return value + EDIT(1, 2); }\nint g(void) { return "
         "f(); }\n",
     .flags = LIBRARY, .only = "x86-pie-*", .code = "f", .same = "g"},
    {"exported-table", .source = "const int table[] = {EDIT(1, 2)};\nvoid f(void) {}\n",
     .flags = LIBRARY, .only = "x86-pie-*", .same = "f", .changes_common = true},
    {"export-without-counters",
     .source = "UNCOUNTED int g(void) { return EDIT(1, 2); }\nvoid f(void) {}\n", .flags = LIBRARY,
     .only = "x86-pie-*", .changes_common = true},
    {"new-export-of-a-program", .source = "EDIT(, int toascii(int c) { return 0; })\n" MAIN,
     .flags = "-rdynamic", .only = "x86-*", .changes_common = true},
    {"call-that-can-no-longer-be-interposed",
     .source = "APART int f(void) { return 1; }\nint g(void) { return f() + 1; }\n",
     .flags = LIBRARY " -fsemantic-interposition", .edited_flags = "-Wl,-Bsymbolic-functions",
     .only = "x86-pie-*", .code = "g", .same = "f"},
    {"import-that-may-be-missing",
     .source = "int missing(void);\nint f(void) { return EDIT(0, missing()); }\n", .flags = LIBRARY,
     .only = "x86-pie-*", .changes_common = true},
    {"thread-storage-of-a-library",
     .source = "static __thread int a = EDIT(1, 2), b = 3;\nAPART int *f(void) { return &a; }\n"
               "APART int *g(void) { return &b; }\n",
     .flags = LIBRARY, .only = "x86-pie-*", .data = "f", .same = "g"},
    {"function-chosen-at-load",
     .source = "UNCOUNTED APART static int fast(void) { return EDIT(1, 2); }\n"
               "volatile int is_fast = 1;\n"
               "UNCOUNTED static void *choose(void) { return is_fast ? fast : 0; }\n"
               "int chosen(void) __attribute__((ifunc(\"choose\")));\nAPART int f(void) { return "
               "chosen(); }\n" MAIN,
     .only = "x86-*", .either = "f", .changes_common = true},
};

static void test_link_order(void) {
    const char *const sources[] = {
        "int puts(const char *), g(int);\nconst int table[] = {1, 2, 3};\nint total;\n"
        "__attribute__((visibility(\"hidden\"), noinline)) int f(int i) { return table[i] + "
        "puts(\"f\"); }\n"
        "int main(int count) { return total += g(count); }\n",
        "int puts(const char *), f(int);\nconst char *const words[] = {\"a\", \"b\", \"c\"};\n"
        "int g(int i) { switch (i) { case 0: puts(\"0\"); case 1: puts(\"1\"); case 2: puts(\"2\");"
        " case 3: puts(words[i - 1]); case 4: f(i); } return 0; }\n"};
    g_free(write_in_scratch("one.c", sources[0]));
    g_free(write_in_scratch("two.c", sources[1]));
    run_in_scratch(COMPILER " -O1 -fPIE -c one.c two.c");
    const char *const linkers[] = {"bfd", "gold", "lld"};
    for (size_t i = 0; i < G_N_ELEMENTS(linkers); i++) {
        run_in_scratch(COMPILER " " KEEP_RELOCATIONS " -fuse-ld=%s one.o two.o -o before",
                       linkers[i]);
        run_in_scratch(COMPILER " " KEEP_RELOCATIONS " -fuse-ld=%s two.o one.o -o after",
                       linkers[i]);
        check_edit(&(EditCase){.same = "f g main"}, "before", "after");
    }
}

static void test_rust(void) {
    static const char source[] =
        "#[no_mangle] #[inline(never)] fn constant(x: usize) -> usize { x * %d }\n"
        "#[no_mangle] static TABLE: [usize; 3] = [1, 2, %d];\n"
        "#[no_mangle] #[inline(never)] fn table(x: usize) -> usize { TABLE[x %% 3] }\n"
        "#[no_mangle] #[inline(never)] fn steady(x: &[usize]) -> usize { x[2] }\n"
        "fn main() { let n = std::env::args().count(); let v = vec![0; n];\n"
        "    std::process::exit((constant(n) + table(n) + steady(&v) + moved(&v)) as i32) }\n"
        "%s#[no_mangle] #[inline(never)] fn moved(x: &[usize]) -> usize { x[1] }\n";
    for (int edited = 0; edited < 2; edited++) {
        g_autofree char *text =
            g_strdup_printf(source, 1000 + edited, 3 + edited, edited ? "\n" : "");
        g_free(write_in_scratch("a.rs", text));
        run_in_scratch("rustc -C opt-level=1 -C instrument-coverage -C link-arg=" KEEP_RELOCATIONS
                       " a.rs -o %s",
                       edited ? "after" : "before");
    }
    check_edit(
        &(EditCase){.code = "constant", .data = "table", .either = "moved", .same = "steady"},
        "before", "after");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    add_edit_cases("/code", code_cases, G_N_ELEMENTS(code_cases));
    add_edit_cases("/data", data_cases, G_N_ELEMENTS(data_cases));
    add_edit_cases("/classes", class_cases, G_N_ELEMENTS(class_cases));
    add_edit_cases("/common", common_cases, G_N_ELEMENTS(common_cases));
    g_test_add_func("/link-order", test_link_order);
    g_test_add_func("/rust", test_rust);
    return g_test_run();
}
