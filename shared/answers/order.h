#pragma once

/* -1, 0 or 1, as a function that sorts returns it. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
