"""A seeded, deterministic program in C, C++ or Rust, and random edits to it.

The program is made of units. Each unit shows one way in which a result can depend on the source,
and is edited in that way. `program SEED UNIT...` passes a number through the units, loops as often
as the result says, and complains about some results. So an edit that a test reaches changes the
test's counts almost always, and its verdict often.
"""
import random
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from support import CLANGS, COVERAGE, RUST_COVERAGE, tool

# What a unit defines, and the expression that it returns. Its names start with ${u}.
C_UNITS = {
    "statement": ("static unsigned ${u}step(unsigned x) { $statements return x; }", "${u}step(x)"),
    "constant": ("static double ${u}scale(double x) { return x * $value.25; }",
                 "(unsigned)${u}scale(x % 999 + 1)"),
    "uncounted": ("UNCOUNTED static unsigned ${u}add(unsigned x) { return x + $value; }",
                  "${u}add(x)"),
    "macro": ("", "${u}SHIFT(x)"),
    "type": ("struct ${u}Pair { char tag; $type low; };\n"
             "static unsigned ${u}pack(unsigned x) {\n"
             "  struct ${u}Pair pair = {1, ($type)(x * 2654435761u)};\n"
             "  return (unsigned)pair.low + (unsigned)sizeof pair;\n}", "${u}pack(x)"),
    "table": ("static const unsigned short ${u}table[] = {$table};\n"
              "static unsigned ${u}fold(unsigned x) {\n"
              "  for (unsigned i = 0, at = x; i < 8; i++) x = x * 31 + ${u}table[(at + i) % 8];\n"
              "  return x;\n}", "${u}fold(x)"),
    "switch": ("static unsigned ${u}pick(unsigned x) { switch (x % 9) { $cases } return 0; }\n"
               "static unsigned ${u}all(unsigned x) {\n"
               "  for (unsigned i = 0, at = x; i < 9; i++) x = x * 31 + ${u}pick(at + i);\n"
               "  return x;\n}", "${u}all(x)"),
    "string": ('static const char *const ${u}words[] = {"one$text", "$text"};',
               "digest(${u}words[x & 1], x)"),
    "variable": ("static unsigned ${u}state = $value;", "x + ${u}state++"),
    "override": ("static unsigned ${u}base(unsigned x) { return x + 1; }\n"
                 "static unsigned ${u}derived(unsigned x) { return x + 2; }\n"
                 "static unsigned (*volatile ${u}methods[])(unsigned) = {${u}base, ${u}$method};",
                 "${u}methods[1](${u}methods[0](x))"),
    "initialiser": ("static volatile unsigned ${u}state;\n"
                    "UNCOUNTED __attribute__((constructor)) static void ${u}start(void) {\n"
                    "  ${u}state = $value;\n}", "x + ${u}state"),
    "library": ("unsigned ${u}shared(unsigned);", "${u}shared(x)"),
    "input": ("", 'digest_file("in/$u", x)'),
    "late": ("static int ${u}finish(void) { return $flag; }", "(last = ${u}finish, x)"),
}
CPP_UNITS = {
    **C_UNITS,
    "type": ("template <class T> struct ${u}Pair {\n  char tag; T low;\n"
             "  unsigned pack() const { return unsigned(low) + unsigned(sizeof *this); }\n};",
             "${u}Pair<$type>{1, ($type)(x * 2654435761u)}.pack()"),
    "override": ("struct ${u}Base { virtual unsigned get(unsigned x) { return x + 1; } };\n"
                 "struct ${u}Derived : ${u}Base {\n"
                 "  unsigned $override(unsigned x) { return x + 2; }\n};\n"
                 "static unsigned ${u}call(unsigned x) {\n"
                 "  ${u}Derived object; ${u}Base *volatile base = &object; return base->get(x);\n}",
                 "${u}call(x)"),
    "exception": ("struct ${u}Error {};\nstruct ${u}base : ${u}Error {};\n"
                  "struct ${u}derived : ${u}base {};\n"
                  "static void ${u}fail(unsigned x) { if (x) throw ${u}base(); }\n"
                  "static unsigned ${u}guard(unsigned x) {\n"
                  "  try { ${u}fail(x | 1); } catch (${u}$method &) { x += 1; }\n"
                  "  catch (${u}derived &) { x += 2; } catch (${u}Error &) { x += 3; }\n"
                  "  return x;\n}", "${u}guard(x)"),
    # An optimiser runs this initialiser itself, and only its counts show the edit.
    "folded": ("static unsigned ${u}one(int n) { if (n) return 1; return 1; }\n"
               "UNCOUNTED __attribute__((constructor(200)))\n"
               "static void ${u}start() { ${u}one($flag); }", "x + 1"),
    "initialiser": ('static unsigned ${u}state = digest_file("", $value);', "x + ${u}state"),
    "late": ("struct ${u}Last : Last { int finish() override { return $flag; } };",
             "(last = new ${u}Last, x)"),
}
RUST_UNITS = {
    "statement": ("fn step(mut x: u32) -> u32 { $statements x }", "step(x)"),
    "constant": ("fn scale(x: f64) -> f64 { x * $value.25 }", "scale((x % 999 + 1) as f64) as u32"),
    "macro": ("macro_rules! shift { ($$x:expr) => { $$x + $value } }", "shift!(x)"),
    "type": ("#[repr(C)] struct Pair<T>(u8, T);\n"
             "fn size<T>(_: &Pair<T>) -> u32 { size_of::<Pair<T>>() as u32 }\n"
             "fn pack(x: u32) -> u32 {\n"
             "  let pair = Pair(1, (x * 2654435761) as $type); pair.1 as u32 + size(&pair)\n}",
             "pack(x)"),
    "table": ("static TABLE: [u32; 8] = [$table];",
              "(0..8).fold(x, |sum, i| sum * 31 + TABLE[(x + i) as usize % 8])"),
    "switch": ("fn pick(x: u32) -> u32 { match x % 9 { $cases _ => 0 } }",
               "(0..9).fold(x, |sum, i| sum * 31 + pick(x + i))"),
    "string": ('const WORDS: [&str; 2] = ["one$text", "$text"];',
               "digest(WORDS[x as usize & 1].as_bytes(), x)"),
    "variable": ("static mut STATE: u32 = $value;", "unsafe { STATE += 1; x + STATE }"),
    "override": ("trait Base { fn get(&self, x: u32) -> u32 { x + 1 } }\n"
                 "impl Base for u8 {}\n"
                 "struct Derived; impl Base for Derived { $rust_override }",
                 "black_box(&Derived as &dyn Base).get(x)"),
    "initialiser": ('static mut STATE: u32 = 0;\n'
                    'extern "C" fn start() { unsafe { STATE = $value } }\n'
                    '#[used] #[link_section = ".init_array"]\n'
                    'static START: extern "C" fn() = start;',
                    "x + unsafe { STATE }"),
    "library": ('extern "C" { fn ${u}shared(x: u32) -> u32; }', "unsafe { ${u}shared(x) }"),
    "input": ("", 'std::fs::read("in/$u").map_or(x + 1, |bytes| digest(&bytes, x))'),
    "late": ("struct Mine; impl Last for Mine { fn finish(&self) -> u32 { $flag } }",
             "unsafe { LAST = Some(&Mine); x }"),
}
UNITS = {"c": C_UNITS, "cpp": CPP_UNITS, "rs": RUST_UNITS}

HEADER = """#include <stdio.h>
#include <stdlib.h>
#define UNCOUNTED __attribute__((no_profile_instrument_function))
unsigned digest_file(const char *path, unsigned x);
inline static unsigned digest(const char *text, unsigned x) {
  while (*text) x = x * 31 + (unsigned)*text++;
  return x;
}
#ifdef __cplusplus
struct Last { virtual int finish() = 0; };
extern Last *last;
#else
extern int (*last)(void);
#endif
"""
C_MAIN = """#include "units.h"
#ifdef __cplusplus
Last *last;
static struct Guard { ~Guard() { if (last && last->finish()) puts("late"); } } guard;
#else
int (*last)(void);
__attribute__((destructor)) static void guard(void) { if (last && last()) puts("late"); }
#endif
unsigned digest_file(const char *path, unsigned x) {
  char text[32] = "";
  FILE *file = fopen(path, "r");
  return file && fgets(text, sizeof text, file) ? digest(text, x) : x + 1;
}
static unsigned (*const units[])(unsigned) = {$units};
int main(int argc, char **argv) {
  unsigned x = (unsigned)atoi(argv[1]);
  for (int i = 2; i < argc; i++) x = units[atoi(argv[i])](x);
  for (volatile unsigned i = 0; i < x % 1009; i = i + 1) {}
  return x % 8 == 0;
}
"""
RUST_MAIN = """pub use std::hint::black_box;
pub trait Last { fn finish(&self) -> u32; }
pub static mut LAST: Option<&dyn Last> = None;
extern "C" fn guard() { if unsafe { LAST }.is_some_and(|it| it.finish() > 0) { println!("late") } }
#[used] #[link_section = ".fini_array"] static GUARD: extern "C" fn() = guard;
pub fn digest(text: &[u8], x: u32) -> u32 { text.iter().fold(x, |x, &c| x * 31 + c as u32) }
static UNITS: &[fn(u32) -> u32] = &[$units];
fn main() -> std::process::ExitCode {
  let numbers: Vec<u32> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
  let x = numbers[1..].iter().fold(numbers[0], |x, &unit| UNITS[unit as usize](x));
  for i in 0..x % 1009 { black_box(i); }
  ((x % 8 == 0) as u8).into()
}
"""
# These are valid in all three languages.
STATEMENTS = ("x += {0};", "x ^= x >> 3; x += {0};", "if (x % 3 == 1) {{ x *= {0}; }}",
              "if ((x & 1) == 1 && (x % 7 < 3 || x > {0})) {{ x += 9; }} else {{ x -= {0}; }}",
              "while (x % 4 != 0) {{ x += 1; }} x += {0};")
TYPES = (("unsigned char", "u8"), ("short", "i16"), ("unsigned", "u32"), ("long", "i64"))
C_INSTRUMENTS = {
    "plain": COVERAGE,
    "only-source": COVERAGE,
    "mcdc": (*COVERAGE, "-fcoverage-mcdc"),
    "values": (*COVERAGE, "-mllvm", "-enable-value-profiling"),
}
FOLDERS = ("src", "other")  # --only-source keeps the first


@dataclass
class Unit:
    number: int
    kind: str
    folder: str
    callee: "Unit | None"
    table: list
    statements: list
    value: int = 100
    edits: int = 0
    blank_lines: int = 0
    input: "str | None" = None

    @property
    def prefix(self):
        return f"u{self.number}_"

    def edit(self, chance):
        self.edits += 1
        self.value += chance.randint(1, 400)
        self.table[chance.randrange(8)] += chance.randint(1, 99)
        at = chance.randrange(len(self.statements) + 1)
        self.statements[at:at + chance.randint(0, 1)] = [random_statement(chance)]
        self.input = None if self.input and chance.random() < 0.5 else str(self.value)

    def fill(self, template, language):
        flag = self.edits % 2
        case = "{} => {}," if language == "rs" else "case {}: return {};"
        return Template(template).substitute(
            u=self.prefix, value=self.value, flag=flag, statements="\n".join(self.statements),
            table=", ".join(map(str, self.table)), text=f"text {self.value}",
            cases=" ".join(case.format(*each) for each in enumerate(self.table)),
            type=TYPES[(self.number + self.edits) % len(TYPES)][language == "rs"],
            method=("base", "derived")[flag], override=("other", "get")[flag],
            rust_override="fn get(&self, x: u32) -> u32 { x + 2 }" * flag)

    def source(self, language):
        definitions, result = UNITS[language][self.kind]
        if language == "rs":
            call = f"let x = {self.callee.prefix}::run(x);" if self.callee else ""
            run = f"use crate::*;\npub fn run(x: u32) -> u32 {{ {call} {result} }}"
        else:
            call = f"x = {self.callee.prefix}run(x);" if self.callee else ""
            run = f"unsigned ${{u}}run(unsigned x) {{ {call} return {result}; }}"
        return "\n" * self.blank_lines + self.fill(f"{definitions}\n{run}\n", language)


def random_statement(chance):
    return chance.choice(STATEMENTS).format(chance.randint(2, 999))


class Program:
    """The first seeds go through the languages, levels and instruments; the rest is by chance."""

    def __init__(self, seed, folder: Path):
        self.chance = chance = random.Random(seed)
        self.folder = folder
        self.language = ("c", "cpp", "rs")[seed % 3]
        self.level = (seed + seed // 3) % 3
        modes = ("plain", "only-source") if self.language == "rs" else tuple(C_INSTRUMENTS)
        self.mode = modes[(seed + 2 * (self.language != "rs")) % len(modes)]
        self.producer = "rustc" if self.language == "rs" else chance.choice(CLANGS[-2:])
        self.linker = chance.choice(("bfd", "gold", "lld"))
        self.sections = chance.random() < 0.5 and self.linker != "gold"  # it would crash
        self.units = []
        for kind in chance.sample([*UNITS[self.language]] * 2, 2 * len(UNITS[self.language])):
            callee = chance.choice(self.units) if self.units and chance.random() < 0.3 else None
            self.units.append(Unit(len(self.units), kind, chance.choice(FOLDERS), callee,
                                   [chance.randint(1, 999) for _ in range(8)],
                                   [random_statement(chance) for _ in range(3)],
                                   input=chance.choice((None, "first"))))
        self.commands = [
            f'said=$(./program {chance.randint(1, 9999)} {unit.number}) && test -z "$said"'
            for unit in self.units]
        self.order = list(self.units)
        self.written = {}

    def __str__(self):
        linking = f" {self.linker}" + " sections" * self.sections
        return (f"{self.language} -O{self.level} {self.mode} {self.producer}"
                + linking * (self.language != "rs"))

    def plan(self, size):
        """Every kind of edit once, in steps of this size. Those that make all tests run would hide
        the others of a step, so they stand alone."""
        kinds = [*UNITS[self.language], "lines", "order"]
        self.chance.shuffle(kinds)
        alone = [kind for kind in kinds if kind in ("initialiser", "folded")]
        rest = [kind for kind in kinds if kind not in alone]
        steps = [rest[at:at + size] for at in range(0, len(rest), size)]
        for kind in alone:
            steps.insert(self.chance.randint(0, len(steps)), [kind])
        return steps

    def edit(self, kind):
        """Makes one edit and describes it."""
        unit = self.chance.choice([each for each in self.units
                                   if kind in (each.kind, "lines", "order")])
        if kind == "lines":
            unit.blank_lines += 1
        elif kind == "order":
            self.order.remove(unit)
            self.order.insert(self.chance.randrange(len(self.units)), unit)
        else:
            unit.edit(self.chance)
        return f"{kind} of unit {unit.number}"

    def is_counted(self, function):
        """Whether the job's options keep a function in the profile."""
        return self.mode != "only-source" or not any(
            re.search(f"{unit.prefix}(?!shared)", function)
            for unit in self.units if unit.folder != FOLDERS[0])

    def of_kind(self, kind):
        return [unit for unit in self.units if unit.kind == kind]

    def write(self, path, text):
        """Returns whether the file changed. None removes it."""
        if self.written.get(path) == text:
            return False
        self.written[path] = text
        (self.folder / path).parent.mkdir(exist_ok=True)
        if text is None:
            (self.folder / path).unlink()
        else:
            (self.folder / path).write_text(text)
        return True

    def build(self):
        """Compiles only what has changed, as make would."""
        for unit in self.of_kind("input"):
            self.write(f"in/{unit.prefix}", unit.input)
        if self.language == "rs":
            self.build_rust()
        else:
            self.build_c()

    def build_c(self):
        compiler = self.producer.replace("clang", "clang++" if self.language == "cpp" else "clang")
        flags = [f"-O{self.level}", "-w", *C_INSTRUMENTS[self.mode], f"-fuse-ld={self.linker}",
                 "-Wl,--emit-relocs",
                 *["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"] * self.sections]
        library = "".join(unit.fill("unsigned ${u}shared(unsigned x) { return x + $value; }\n", "c")
                          for unit in self.of_kind("library"))
        if self.write(f"src/library.{self.language}", library):
            tool(compiler, *flags, "-shared", "-fPIC", f"src/library.{self.language}",
                 "-o", "libunits.so", cwd=self.folder)
        header_changed = self.write("src/units.h", "".join([
            HEADER, *(f"unsigned {unit.prefix}run(unsigned);\n" for unit in self.units),
            *(unit.fill("#define ${u}SHIFT(x) ((x) + $value)\n", "c")
              for unit in self.of_kind("macro"))]))
        sources = {"src/main": Template(C_MAIN).substitute(
            units=", ".join(f"{unit.prefix}run" for unit in self.units))}
        for folder in FOLDERS:
            sources[f"{folder}/units"] = '#include "units.h"\n' + "".join(
                unit.source(self.language) for unit in self.order if unit.folder == folder)
        for stem, text in sources.items():
            if self.write(f"{stem}.{self.language}", text) or header_changed:
                tool(compiler, *flags, "-Isrc", "-c", f"{stem}.{self.language}", "-o", f"{stem}.o",
                     cwd=self.folder)
        tool(compiler, *flags, *(f"{stem}.o" for stem in sources), "-L.", "-lunits",
             "-Wl,-rpath,$ORIGIN", "-o", "program", cwd=self.folder)

    def build_rust(self):
        rustc = ["rustc", "--edition=2021", "-Awarnings", f"-Copt-level={self.level}",
                 "-Coverflow-checks=off", "-Cstrip=none", *RUST_COVERAGE,
                 "-Clink-arg=-Wl,--emit-relocs"]
        library = "".join(
            unit.fill('#[no_mangle] extern "C" fn ${u}shared(x: u32) -> u32 { x + $value }\n', "rs")
            for unit in self.of_kind("library"))
        if self.write("src/library.rs", library):
            tool(*rustc, "--crate-type=cdylib", "src/library.rs", "-o", "libunits.so",
                 cwd=self.folder)
        main = Template(RUST_MAIN).substitute(
            units=", ".join(f"{unit.prefix}::run" for unit in self.units)) + "".join(
            f'#[path = "../{unit.folder}/{unit.prefix}.rs"] mod {unit.prefix};\n'
            for unit in self.order)
        if any([self.write("src/main.rs", main),
                *(self.write(f"{unit.folder}/{unit.prefix}.rs", unit.source("rs"))
                  for unit in self.units)]):
            tool(*rustc, "src/main.rs", "-L.", "-lunits", "-Clink-arg=-Wl,-rpath,$ORIGIN",
                 "-o", "program", cwd=self.folder)
