/* Text: llvm-profdata's, as an audit compares it, and a list that a person wrote. */
#include "shared/llvm/text_profile.h"
#include "shared/os/files.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes ours;
    Bytes theirs;
    fuzz_split((Bytes){data, size}, &ours, &theirs);
    g_assert_true(text_profiles_same(ours, ours, false, NULL));
    if (text_profiles_same(ours, theirs, false, NULL))
        g_assert_true(text_profiles_same(ours, theirs, true, NULL));

    g_auto(GStrv) lines = read_list_file(fuzz_file(theirs), NULL);
    for (char **line = lines; line && *line; line++)
        g_assert_true(**line && **line != '#' && !g_ascii_isspace(**line) && !strchr(*line, '\r'));
    return 0;
}
