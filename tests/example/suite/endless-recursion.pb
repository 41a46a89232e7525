# RUN: "%S/check" "%s"
fn again(n) { return again(n); }
print again(0);
#> line 2: stack overflow
