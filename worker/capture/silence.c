#include "worker/capture/silence.h"

static const char *cause(const Silence *silence) {
    switch (silence->ending) {
    case ENDING_EXIT:
        return "called _exit";
    case ENDING_EXEC:
        return "called exec";
    case ENDING_SANITIZER_REPORT:
        return "was stopped by a sanitizer's report";
    case ENDING_UNSEEN_FORK:
        return "was forked without the C library, and ended";
    case ENDING_DECLINED:
        return "exited";
    default:
        return silence->obstacle == OBSTACLE_SECCOMP
                   ? "confined itself with seccomp, and then ended unseen or by a signal"
                   : "was killed or crashed";
    }
}

/* An option is named only where it would help. */
static const char *remedy(const Silence *silence, const Settings *settings) {
    Ending ending = silence->ending;
    bool by_own_call = ending == ENDING_EXIT || ending == ENDING_EXEC;
    if (ending == ENDING_DECLINED)
        return "; the profile runtime has said why in the test's output";
    if (ending == ENDING_UNSEEN_FORK)
        return "; such a process counts only if it calls exit";
    if (silence->obstacle == OBSTACLE_SANITIZER)
        return "; with the thread or memory sanitizer, a process counts only if it calls exit";
    if (by_own_call && !settings->rescue_exits)
        return "; --abrupt-exits exits would count it";
    if (silence->obstacle == OBSTACLE_SECCOMP)
        return by_own_call ? "; under seccomp, a program with value profiling counts only if it "
                             "calls exit"
                           : "";
    if (by_own_call || settings->rescue_signals)
        return "";
    return ending == ENDING_SANITIZER_REPORT
               ? "; --abrupt-exits all would count it"
               : "; --abrupt-exits all would count it, unless the signal was SIGKILL";
}

Problem *silence_problem(const Silence *silence, const Settings *settings) {
    const char *when = silence->has_earlier_counts
                           ? "after its counts were last taken, so whatever it ran since is missing"
                           : "before it wrote its profile";
    return problem_new(PROBLEM_NO_PROFILE, "%s (process %u) %s %s%s", silence->path, silence->pid,
                       cause(silence), when, remedy(silence, settings));
}
