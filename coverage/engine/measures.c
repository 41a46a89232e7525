#include "coverage/engine/measures.h"

const char *const measure_keys[] = {"lines", "functions", "regions", "branches", "mcdc"};
const char *const measure_titles[] = {"Lines", "Functions", "Regions", "Branches", "MC/DC"};

double share_percent(Share share) {
    return share.count ? (double)share.covered / (double)share.count * 100 : 0;
}

void shares_add(Shares *sum, const Shares *more) {
    for (Measure measure = 0; measure < MEASURES; measure++) {
        sum->of[measure].covered += more->of[measure].covered;
        sum->of[measure].count += more->of[measure].count;
    }
}
