"""Seeded programs in C, C++ and Rust with every kind of region, in odd layouts.

Each takes one number on its command line, and which paths it takes depends on that number.
"""
import random

HEADER = """
#define BOTH(a, b) ((a) && (b))
#define EITHER(a, b) ((a) || BOTH(b, x & 16))
#define SAME(a) a
#define NOTHING
#define BUMP(c) do { \\
        if (c) \\
            x += 3; /* within a macro */ \\
        else \\
            x ^= 5; \\
    } while (0)
#define TWICE(c) do { BUMP(c); BUMP(!(c)); } while (0)
#define LEAVE_IF(c) if (c) return x
#define DEFINE(name) static unsigned name(unsigned x) { return x & 1 && x & 4 ? x : x + 1; }
static inline unsigned helper(unsigned x) {
    // A comment.
    if (x % 3 == 0)
        return x / 3;
    return x + 1;
}
static inline unsigned unused_helper(unsigned x) {
    // Another.
    return x ? 1 : 2;
}
"""
INCLUDED = "if (x & 2)\n    x += 7;\nelse\n    BUMP(x & 8);\n"


class Program:
    def __init__(self, seed, language):
        self.random = random.Random(seed)
        self.language = language
        self.names = 0

    def pick(self, *choices):
        """Calls the choice if it is a function, so that only one is made."""
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def space(self):
        return self.pick(" ", "\n", "\n", "\n", "\n\n", " // note\n", "\n/* a\n note */ ")

    def condition(self, depth=2):
        def more():
            return self.condition(depth - 1)

        if depth == 0 or self.random.random() < 0.3:
            test = f"x % {self.random.randint(2, 7)} == {self.random.randint(0, 2)}"
            constant = self.pick("true", "false") if self.language == "rs" else self.pick("0", "1")
            return constant if self.random.random() < 0.08 else test
        choices = [lambda: f"({more()} &&{self.space()}{more()})",
                   lambda: f"({more()} ||{self.space()}{more()})"]
        if self.language != "rs":
            choices += [*choices, lambda: f"BOTH({more()}, {more()})",
                        lambda: f"EITHER({more()}, {more()})", lambda: f"SAME({more()})"]
        return self.pick(*choices)

    def block(self, depth, in_loop=False):
        make = self.rust_statement if self.language == "rs" else self.c_statement
        return "{" + "".join(self.space() + make(depth - 1, in_loop)
                             for _ in range(self.random.randint(0, 3))) + self.space() + "}"

    def c_statement(self, depth, in_loop):
        test, space, i = self.condition, self.space, self.fresh("i")

        def body(loop=in_loop):
            return space() + self.pick(lambda: self.block(depth, loop), "x += 2;")

        simple = ["x = x * 5 + 1;", "x = helper(x);", "NOTHING;", "assert(x + 1 || x);",
                  '\n#include "included.h"\n', "\n#if 0\nnot code\n#endif\n",
                  lambda: f"x += {test()} ?{space()}1 :{space()}2;", lambda: f"x += {test()};",
                  lambda: f"BUMP({test(1)});", lambda: f"TWICE({test(0)});",
                  lambda: f"LEAVE_IF({test(1)});", lambda: f"if ({test()}){space()}return x;",
                  lambda: f"if (x == 77777){space()}abort();"]
        if in_loop:
            simple.append(lambda: f"if ({test()}){space()}{self.pick('break', 'continue')};")
        nested = [lambda: f"if ({test()}){body()}",
                  lambda: f"if ({test()}){body()}{space()}else{body()}",
                  lambda: f"for (unsigned {i} = 0;{space()}{i} < x % 4 && {i} < 3; {i}++)"
                          f"{body(True)}",
                  lambda: f"{{ int {i} = 0; while ({i}++ < 2){body(True)} }}",
                  lambda: f"{{ int {i} = 0; do{body(True)} while (++{i} < 3 && {test(0)}); }}",
                  lambda: f"switch (x % 5) {{{space()}case 0:{body()}{space()}case 1:{space()}"
                          f"case 2:{body()} break;{space()}{self.pick('default: x++;', '')} }}",
                  lambda: f"if ({test()}) goto {i};{body()}{space()}{i}: x++;"]
        if self.language == "cpp":
            nested += [lambda: f"x = [](auto x) -> unsigned {{{body(False)} return x; }}(x);",
                       lambda: f"{{ auto {i} = [](unsigned x) {{{body(False)} return x; }};"
                               f"{space()}if ({test(0)}) x = {i}(x); }}",
                       lambda: f"try {{ if ({test(1)}){space()}throw 1;{body()} }}{space()}"
                               f"catch (int) {self.block(depth)}",
                       lambda: f"if constexpr (sizeof(x) > 4){body()}{space()}else{body()}"]
        return self.pick(*(nested if depth > 0 and self.random.random() < 0.6 else simple))

    def rust_statement(self, depth, in_loop):
        test, space = self.condition, self.space
        simple = ["x = x.wrapping_mul(5) % 9973 + 1;", "assert!(x < 1 << 30);", "bump!(x);",
                  lambda: f"if {test()} {{{space()}return x; }}",
                  lambda: f"x += ({test()}) as u32;"]
        if in_loop:
            simple.append(lambda: f"if {test()} {{ {self.pick('break', 'continue')}; }}")

        def body(loop=in_loop):
            return space() + self.block(depth, loop)

        nested = [lambda: f"if {test()}{body()}", lambda: f"if {test()}{body()} else{body()}",
                  lambda: f"for _ in 0..x % 3{body(True)}",
                  lambda: f"match x % 4 {{ 0 =>{body()}{space()}1 | 2 if {test(0)} =>{body()} "
                          f"_ => x += 1 }}",
                  lambda: f"x = (|mut x: u32| -> u32 {{{body(False)} x }})(x);"]
        return self.pick(*(nested if depth > 0 and self.random.random() < 0.6 else simple))

    def function(self):
        """Its text, and the calls of it that main may make."""
        name, body = self.fresh("f"), self.block(4)
        if self.language == "rs":
            return (f"fn {name}<T>(mut x: u32) -> u32 {{{body} x }}",
                    [f"{name}::<{kind}>(x)" for kind in ("u8", "i64")])
        body = f"{{{body}{self.space()}return x; }}"
        kinds = [(f"unsigned {name}(unsigned x) {body}", [f"{name}(x)"]),
                 (f"static unsigned {name}(unsigned x) {body}", [f"{name}(x)"])]
        if self.language == "cpp":
            kinds += [(f"template <class T> unsigned {name}(T x) {body}",
                       [f"{name}<{kind}>(x)" for kind in ("unsigned", "unsigned long")]),
                      (f"struct S{name} {{ unsigned a;\nS{name}(unsigned x) : a(x & 1 ? x : 2)\n"
                       f"{{ if (x & 2) a++; }}\nunsigned get(unsigned x) {body} }};",
                       [f"S{name}(x).get(x)"])]
        return self.pick(*kinds)

    def sources(self, functions):
        texts, calls = zip(*(self.function() for _ in range(functions)))
        calls = [call for some in calls for call in some if self.random.random() < 0.85]
        calls = "\n".join(f"if (x % 8 != {self.random.randrange(8)}) {{ let_go({call}); }}"
                          for call in calls)
        text = "\n".join(texts)
        if self.language == "rs":
            return {"main.rs": "#![allow(warnings)]\nuse std::hint::black_box as let_go;\n"
                    "macro_rules! bump { ($x:ident) => { if $x % 2 == 0 { $x += 1 } } }\n"
                    f"{text}\nfn main() {{\nlet x: u32 = std::env::args().nth(1).unwrap()"
                    f".parse().unwrap();\n{calls}\n}}\n"}
        return {f"main.{self.language}":
                '#include <assert.h>\n#include <stdlib.h>\n#include "macros.h"\n'
                f"#define let_go (void)\nDEFINE(defined_here)\n{text}\nunsigned other(unsigned);\n"
                "int main(int argc, char **argv) {\nunsigned x = atoi(argv[1]);\n"
                f"{calls}\nother(defined_here(x));\nreturn 0;\n}}\n",
                f"other.{self.language}": '#include "macros.h"\n'
                "unsigned other(unsigned x) { TWICE(x > 9); return helper(x * 3); }\n",
                "macros.h": HEADER, "included.h": INCLUDED}


def generated_sources(seed, language, functions=40):
    """A dict of file names and texts. `language` is "c", "cpp" or "rs"."""
    return Program(seed, language).sources(functions)
