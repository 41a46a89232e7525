/* Files whose functions cannot be told apart, the cache, and the decoder of x86-64. */
#include "coverage/fingerprint/cache.h"
#include "coverage/fingerprint/pieces.h"
#include "coverage/fingerprint/x86.h"
#include "shared/base/writer.h"
#include "shared/os/files.h"
#include "tests/unit/checks.h"
#include "tests/unit/small_programs.h"

#include <unistd.h>
#include <utime.h>

#define SOUND COMPILER " -fuse-ld=lld " KEEP_RELOCATIONS " main.c"

static char *in_scratch(const char *name) {
    return g_build_filename(scratch_folder(), name, NULL);
}

static Fingerprints *read_in_scratch(const char *name, const char *cache) {
    g_autofree char *path = in_scratch(name);
    g_autofree char *folder = cache ? in_scratch(cache) : NULL;
    g_autoptr(GError) error = NULL;
    Fingerprints *fingerprints = fingerprints_of_file(path, folder, &error);
    g_assert_no_error(error);
    return fingerprints;
}

static uint64_t common_of(const char *name, const char *cache) {
    g_autoptr(Fingerprints) fingerprints = read_in_scratch(name, cache);
    return fingerprints_common(fingerprints);
}

/* Changes the file in place, so that it keeps its inode. */
static void flip_byte(const char *path, long offset) {
    FILE *file = fopen(path, "r+b");
    g_assert_nonnull(file);
    fseek(file, offset, offset < 0 ? SEEK_END : SEEK_SET);
    int byte = fgetc(file);
    fseek(file, -1, SEEK_CUR);
    fputc(byte ^ 1, file);
    g_assert_cmpint(fclose(file), ==, 0);
}

typedef struct {
    const char *name;
    const char *commands[2]; /* they make the file `lacking` */
    const char *pattern;
} Lack;

#define NO_RUNTIME " -nostdlib -noprofilelib -shared -fPIC -o lacking"

static const Lack lacks[] = {
    {"no-relocations", {COMPILER " main.c -o lacking"}, "it *link with -Wl,--emit-relocs*rustc*"},
    {"stripped", {"strip sound -o lacking"}, "it is stripped*"},
    {"debug-file", {"objcopy --only-keep-debug sound lacking"}, "it is a debug file*"},
    {"object-file", {COMPILER " -c main.c -o lacking"}, "it is not a linked*"},
    {"text", {"cp main.c lacking"}, "it is not an ELF file"},
    {"cut-short", {"cp sound lacking", "truncate -s 5000 lacking"}, "it is damaged or cut short"},
    {"32-bit", {SOUND " -m32" NO_RUNTIME}, "it is built for a machine other than*"},
    {"risc-v",
     {SOUND " --target=riscv64-linux-gnu -mno-relax" NO_RUNTIME},
     "it is built for a machine*"},
    {"not-instrumented",
     {"clang-19 " KEEP_RELOCATIONS " main.c -o lacking"},
     "it is not instrumented"},
    {"no-entry-counters",
     {"clang-19 -fprofile-generate " KEEP_RELOCATIONS " main.c -o lacking"},
     "it *-pgo-instrument-entry"},
    {"records-in-dwarf",
     {SOUND " -g -mllvm -profile-correlate=debug-info -o lacking"},
     "it keeps its profile records in debug information*"},
    {"compact-relocations",
     {SOUND " -fuse-ld=lld-19 -Wa,--crel,--allow-experimental-crel -o lacking"},
     "it *without -Wa,--crel"},
    {"counters-reset",
     {SOUND " -DBODY=__llvm_profile_reset_counters() -o lacking"},
     "it resets or dumps its own counters in finish*"},
    {"unclear-finaliser",
     {SOUND " '-DBODY=__asm__(\".byte 6\")' -DALSO=no_profile_instrument_function -o lacking"},
     "it has an instruction * in finish that covfarm does not understand*"},
};

static void test_lack(const void *data) {
    const Lack *expected = data;
    for (size_t i = 0; i < G_N_ELEMENTS(expected->commands) && expected->commands[i]; i++)
        run_in_scratch("%s", expected->commands[i]);
    g_autofree char *path = in_scratch("lacking");
    g_autoptr(Fingerprints) fingerprints = read_in_scratch("lacking", NULL);
    g_autofree char *checked = fingerprints_check_file(path);
    g_assert_nonnull(checked);
    assert_matches(checked, expected->pattern);
    g_assert_cmpstr(fingerprints_lack(fingerprints), ==, checked);
    g_assert_cmpuint(common_of("lacking", NULL), ==, fingerprints_common(fingerprints));
    flip_byte(path, -1);
    g_assert_cmpuint(common_of("lacking", NULL), !=, fingerprints_common(fingerprints));
}

static void test_sound_and_missing_files(void) {
    g_autofree char *sound = in_scratch("sound");
    g_autofree char *checked = fingerprints_check_file(sound);
    g_assert_null(checked);
    g_autoptr(Fingerprints) fingerprints = read_in_scratch("sound", NULL);
    Fingerprint unknown = fingerprints_find(fingerprints, 1, 2);
    g_assert_cmpuint(unknown.code | unknown.data, ==, 0);

    g_autofree char *missing = in_scratch("missing");
    g_autoptr(GError) error = NULL;
    g_assert_null(fingerprints_of_file(missing, NULL, &error));
    assert_refused(error, "cannot read */missing: *");
    g_assert_null(fingerprints_of_file(scratch_folder(), NULL, &error));
    assert_refused(error, "* is not a regular file");
}

static GPtrArray *files_in(const char *name) {
    g_autofree char *folder = in_scratch(name);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *file; listing && (file = g_dir_read_name(listing));)
        g_ptr_array_add(paths, g_build_filename(folder, file, NULL));
    return paths;
}

static int64_t much_later(void) {
    return g_get_real_time() + G_TIME_SPAN_HOUR;
}

static void test_cache_is_used_until_the_file_changes(void) {
    run_in_scratch("cp sound copy");
    g_autofree char *path = in_scratch("copy");
    g_autofree char *folder = in_scratch("used/cache");
    uint64_t real = common_of("copy", NULL);
    struct stat state;
    g_assert_cmpint(stat(path, &state), ==, 0);
    g_autoptr(GString) planted = g_string_new(NULL);
    write_u64(planted, 42);
    write_u64(planted, 0);
    write_string(planted, "");
    cache_add(folder, &state, much_later(), bytes_written(planted));
    g_assert_cmpuint(common_of("copy", "used/cache"), ==, 42);

    g_autoptr(GPtrArray) stored = files_in("used/cache");
    g_assert_cmpuint(stored->len, ==, 1);
    flip_byte(stored->pdata[0], 0);
    g_assert_cmpuint(common_of("copy", "used/cache"), ==, real);
    g_assert_cmpint(truncate(stored->pdata[0], 3), ==, 0);
    g_assert_cmpuint(common_of("copy", "used/cache"), ==, real);

    cache_add(folder, &state, much_later(), bytes_written(planted));
    g_assert_cmpint(utime(path, &(struct utimbuf){1, 1}), ==, 0);
    g_assert_cmpuint(common_of("copy", "used/cache"), ==, real);
}

static void test_cache_gives_what_was_found(void) {
    g_autofree char *folder = in_scratch("kept");
    g_autofree char *old_file = g_find_program_in_path("strip");
    g_autoptr(Fingerprints) first = fingerprints_of_file(old_file, folder, NULL);
    g_autoptr(GPtrArray) stored = files_in("kept");
    g_assert_cmpuint(stored->len, ==, 1);
    g_autoptr(Fingerprints) second = fingerprints_of_file(old_file, folder, NULL);
    g_assert_cmpuint(fingerprints_common(first), ==, fingerprints_common(second));
    g_assert_cmpstr(fingerprints_lack(first), ==, fingerprints_lack(second));
    g_assert_cmpuint(common_of("sound", "main.c/no folder"), ==, common_of("sound", NULL));
}

static void test_cache_leaves_out_a_fresh_file(void) {
    g_autofree char *folder = in_scratch("fresh");
    struct stat state = {.st_ctim = {.tv_sec = 1000, .tv_nsec = 1}};
    cache_add(folder, &state, (1000 * G_TIME_SPAN_SECOND) + G_TIME_SPAN_MILLISECOND,
              LITERAL("table"));
    g_assert_null(cache_find(folder, &state));
    cache_add(folder, &state, 1001 * G_TIME_SPAN_SECOND, LITERAL("table"));
    g_autoptr(GBytes) found = cache_find(folder, &state);
    assert_bytes(bytes_of(found), LITERAL("table"));
}

static void test_cache_is_bounded(void) {
    g_autofree char *folder = in_scratch("bounded");
    g_free(write_in_scratch("bounded/other", ""));
    for (int i = 0; i < CACHE_MOST_FILES + 5; i++) {
        g_autofree char *name = g_strdup_printf("bounded/%d.fingerprints", i);
        g_autofree char *path = write_in_scratch(name, "");
        g_assert_cmpint(utime(path, &(struct utimbuf){i, i}), ==, 0);
    }
    struct stat state = {0};
    cache_add(folder, &state, much_later(), LITERAL("table"));
    g_autoptr(GPtrArray) by_count = files_in("bounded");
    g_assert_cmpuint(by_count->len, ==, CACHE_MOST_FILES + 1);

    g_autofree char *large = write_in_scratch("bounded/large.fingerprints", "");
    g_assert_cmpint(truncate(large, CACHE_MOST_BYTES), ==, 0);
    g_assert_cmpint(utime(large, &(struct utimbuf){9000, 9000}), ==, 0);
    cache_add(folder, &state, much_later(), LITERAL("table"));
    g_autoptr(GPtrArray) by_size = files_in("bounded");
    g_assert_cmpuint(by_size->len, ==, 2);
    g_autoptr(GBytes) newest = cache_find(folder, &state);
    g_assert_nonnull(newest);
}

/* The assembler is the judge: it puts each instruction in a function of its own. */
static void test_decoder_agrees_with_the_assembler(void) {
    static const char *const instructions[] = {
        "ret",
        "ret $8",
        "enter $16, $0",
        "push $1",
        "push $1000",
        "movw $1, %ax",
        "movabs $1, %rax",
        "movabs 0x1122334455, %al",
        "movw $1, 8(%rsp)",
        "movq $1, 800(%r12,%r13,8)",
        "testb $1, (%rax)",
        "testl $1, (%rbp)",
        "notl (%rax)",
        "imul $1000, %eax, %ecx",
        "shl $3, %rax",
        "rep movsb",
        "lock cmpxchg16b (%rax)",
        "mov %fs:0, %rax",
        "fldt 8(%rsp)",
        "bt $1, %eax",
        "shld $1, %eax, %ecx",
        "bswap %r9",
        "syscall",
        "ud2",
        "endbr64",
        "nopw %cs:0(%rax,%rax)",
        "pshufd $1, %xmm1, %xmm9",
        "pshufb (%rax), %xmm0",
        "palignr $1, %xmm0, %xmm1",
        "crc32q %rax, %rcx",
        "vzeroupper",
        "vaddps 8(%rax), %ymm1, %ymm2",
        "vpsrld $1, %ymm1, %ymm2",
        "vpermq $1, (%r9), %ymm2",
        "rorx $1, %rax, %rcx",
        "vpternlogd $1, 64(%rax), %zmm1, %zmm2",
        "vaddph %zmm1, %zmm2, %zmm3",
        "kmovq %k1, %rax",
        "jrcxz .",
        "call *8(%rax)",
        "cmpl $100000, .(%rip)",
    };
    g_autoptr(GString) source = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++)
        g_string_append_printf(source, "f%zu: %s\n.size f%zu, . - f%zu\n", i, instructions[i], i,
                               i);
    g_free(write_in_scratch("each.s", source->str));
    run_in_scratch(SOUND " each.s -o each");
    g_autofree char *path = in_scratch("each");
    g_autoptr(GBytes) file = map_file(path, NULL);
    g_autoptr(Pieces) pieces = pieces_of_file(bytes_of(file), NULL);
    size_t count = 0;
    for (uint32_t i = 0; i < pieces->count; i++) {
        const char *title = piece_title(pieces, &pieces->all[i]);
        if (title[0] != 'f' || !g_ascii_isdigit(title[1]))
            continue;
        Bytes code = piece_bytes(pieces, &pieces->all[i]);
        g_test_message("%s", instructions[count++]);
        g_assert_cmpuint(x86_decode((Bytes){code.data, code.size + 15}).size, ==, code.size);
        g_assert_cmpuint(x86_decode((Bytes){code.data, code.size - 1}).size, ==, 0);
    }
    g_assert_cmpuint(count, ==, G_N_ELEMENTS(instructions));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_free(write_in_scratch(
        "main.c", "void __llvm_profile_reset_counters(void);\n#ifdef BODY\n"
                  "#ifndef ALSO\n#define ALSO used\n#endif\n"
                  "__attribute__((destructor, ALSO)) void finish(void) { BODY; }\n#endif\n"
                  "int main(int count, char **words) { return count > 1; }\n"));
    run_in_scratch(SOUND " -o sound");
    for (size_t i = 0; i < G_N_ELEMENTS(lacks); i++) {
        g_autofree char *path = g_strconcat("/lack/", lacks[i].name, NULL);
        g_test_add_data_func(path, &lacks[i], test_lack);
    }
    g_test_add_func("/sound-and-missing-files", test_sound_and_missing_files);
    g_test_add_func("/cache/is-used-until-the-file-changes",
                    test_cache_is_used_until_the_file_changes);
    g_test_add_func("/cache/gives-what-was-found", test_cache_gives_what_was_found);
    g_test_add_func("/cache/leaves-out-a-fresh-file", test_cache_leaves_out_a_fresh_file);
    g_test_add_func("/cache/is-bounded", test_cache_is_bounded);
    g_test_add_func("/decoder-agrees-with-the-assembler", test_decoder_agrees_with_the_assembler);
    return g_test_run();
}
